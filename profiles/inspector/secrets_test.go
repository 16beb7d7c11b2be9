package inspector

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nullray/profiles"
)

func folderWith(t *testing.T, namesAndTexts ...string) string {
	dir := t.TempDir()
	for i := 0; i < len(namesAndTexts); i += 2 {
		path := filepath.Join(dir, namesAndTexts[i])
		_ = os.MkdirAll(filepath.Dir(path), 0o700)
		if err := os.WriteFile(path, []byte(namesAndTexts[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestLogins(t *testing.T) {
	for kind, c := range map[string]struct{ text, want string }{
		".npmrc": {
			"\ufeff; mine\r\nregistry=https://a.example/\r\n//a.example/npm/:_authToken = \"to#ken\"\r\n//b.example:8443/:_auth=bWU6cHc=\n//c.example/:username=me\n//c.example/:_password=cHc=\n",
			"a.example/npm :to#ken|b.example:8443 me:pw|c.example me:pw|",
		},
		"pip.conf": {"[global]\nindex-url = https://me:p%40w@a.example/simple\nextra-index-url =\n  https://b.example/s\n  https://u:v@c.example/s\n", "a.example me:p@w|c.example u:v|"},
		".netrc":   {"# mine\nmachine a.example login me password pw\nmacdef init\nmachine x password y\n\nmachine b.example\n login u\n password v\ndefault login d password e\n", "a.example me:pw|b.example u:v|"},
	} {
		var got strings.Builder
		for _, login := range findLogins([]profiles.LoginFile{{Kind: kind, Path: filepath.Join(folderWith(t, kind, c.text), kind)}}) {
			fmt.Fprintf(&got, "%s%s %s:%s|", login.Host, login.Path, login.User, login.Value)
		}
		if got.String() != c.want {
			t.Errorf("%s gives %s", kind, &got)
		}
	}
}

func TestDotenvValues(t *testing.T) {
	dir := folderWith(t, ".env", "A=base\nB=base\n", ".env.local", "A=local\n", ".env.example", "C=example\n", "apps/web/.env", "C=web\nD=1\nA=web\n", ".env.test", "D=2\n", "other", "E=linked\n")
	if err := os.Symlink("other", filepath.Join(dir, ".env.link")); err != nil {
		t.Fatal(err)
	}
	found, err := findDotenvValues(profiles.DotenvSearch{Workspace: dir, Names: []string{"A", "B", "C", "E"}})
	var got []string
	for _, secret := range found {
		got = append(got, secret.Name+"="+secret.Value)
	}
	if strings.Join(got, " ") != "A=local B=base C=web" || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := findDotenvValues(profiles.DotenvSearch{Workspace: dir, Names: []string{"D"}}); err == nil || !strings.Contains(err.Error(), "D differs between") {
		t.Errorf("two values give %v", err)
	}
	referring := profiles.DotenvSearch{Workspace: folderWith(t, ".env", "BASE=secret\nA=${BASE}\n"), Names: []string{"A"}}
	if _, err := findDotenvValues(referring); err == nil || !strings.Contains(err.Error(), "refers to another variable") {
		t.Errorf("a reference gives %v", err)
	}
}

func FuzzLogins(f *testing.F) {
	f.Add("machine a password b\n//a/:_auth=YTpi\nx=https://a:b@c\n")
	f.Fuzz(func(t *testing.T, text string) {
		for _, read := range []func(string) []profiles.Secret{npmLogins, pipLogins, netrcLogins} {
			for _, login := range read(text) {
				if strings.ContainsAny(login.Host.Name, " \n@") {
					t.Fatalf("%q names the host %q", text, login.Host)
				}
			}
		}
	})
}
