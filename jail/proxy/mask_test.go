package proxy

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"nullray/jail/protocol"
	"nullray/sandbox"
)

var token = []protocol.Secret{{Name: "TOKEN", Value: "s3cr/et+value"}}

func TestOtherSpellingsAreMasked(t *testing.T) {
	value := token[0].Value
	for _, echo := range []string{"s3cr%2Fet%2Bvalue", `s3cr\/et+value`, encode(value), encode("a:" + value), encode("ab:" + value + ":x"), encode(":" + value)} {
		if masked := masksFor(token).Text(echo); !strings.Contains(masked, sandbox.Placeholder("TOKEN")) {
			t.Errorf("%q reads as %q", echo, masked)
		}
	}
}

func TestOnlyCredentialHeadersGetTheValue(t *testing.T) {
	placeholder := sandbox.Placeholder("TOKEN")
	r := httptest.NewRequest(http.MethodGet, "/", nil)
	r.SetBasicAuth("me", placeholder)
	swapped := map[string]bool{"X-Api-Key": true, "Private-Token": true, "Cookie": true, "User-Agent": false, "X-Amz-Meta-Key": false, "Idempotency-Key": false}
	for name := range swapped {
		r.Header.Set(name, placeholder)
	}
	if names := placeholdersIn(r.Header); len(names) != 1 || names[0] != "TOKEN" {
		t.Errorf("found %q", names)
	}
	swapIn(r, token)
	if _, password, _ := r.BasicAuth(); password != token[0].Value {
		t.Errorf("the password is %q", password)
	}
	for name, want := range swapped {
		if got := r.Header.Get(name); (got == token[0].Value) != want {
			t.Errorf("%s is %q", name, got)
		}
	}
}

func TestTheNearestRegistrysLoginIsSent(t *testing.T) {
	logins := []protocol.Secret{{Login: true, Path: "/a", Value: "of-a"}, {Login: true, Path: "/ab", Value: "of-ab"}, {Login: true, Path: "/ab/c", Value: "of-c"}}
	for path, want := range map[string]string{"/a/x": "of-a", "/ab/x": "of-ab", "/ab/c/x": "of-c", "/files": "of-a"} {
		if got := loginFor(path, logins).Value; got != want {
			t.Errorf("%s gets %s", path, got)
		}
	}
}
