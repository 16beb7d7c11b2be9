package harmless

import (
	"encoding/base64"
	"encoding/hex"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestNamesAreNoTokens(t *testing.T) {
	for name := range strings.FieldsSeq(`NpmGroup2024Internal libs-release-local k8s-npm-proxy-v2 python3.11-wheels 12345678 team42internal NPM-Internal-Proxy
		_packaging myCompanyReleases ${NPM_REGISTRY_PATH} manylinux_2_28_x86_64 @corp%2fcore snapshots-20240101`) {
		if IsToken(nil, []byte(name)) {
			t.Errorf("%s counts as a token", name)
		}
	}
}

func TestTokensAreNoNames(t *testing.T) {
	for _, path := range []string{"/3f2504e0-4f89-11d3-9a0c-0305e82c3301", "/12345678-1234-4123-8123-123456789012", "auth/mine", "t/mine", "/ZxKqpLmNvBcRtWyA"} {
		before, part, _ := strings.Cut(path, "/")
		if !IsToken([]byte(before), []byte(part)) {
			t.Errorf("%s counts as a name", path)
		}
	}
	source, random, missed := rand.NewChaCha8([32]byte{}), make([]byte, 15), 0
	for range 10000 {
		_, _ = source.Read(random)
		for _, token := range []string{base64.RawURLEncoding.EncodeToString(random), hex.EncodeToString(random[:8])} {
			if !IsToken(nil, []byte(token)) {
				missed++
			}
		}
	}
	if missed > 10 {
		t.Errorf("%d of 20000 random tokens count as names", missed)
	}
}
