package forge

import (
	"testing"
)

func TestAddresses(t *testing.T) {
	for text, want := range map[string]string{
		"https://u:secret@GitHub.com/acme/app.git": "https://github.com/acme/app.git github.com:443 api.github.com:443",
		"git@github.com:acme/app.git":              "git@github.com:acme/app.git github.com:22 api.github.com:443",
		"ssh://git@ssh.github.com:443/acme/app":    "ssh://git@ssh.github.com:443/acme/app ssh.github.com:443 api.github.com:443",
		"https://git.example.com:8443/acme/app":    "https://git.example.com:8443/acme/app git.example.com:8443 git.example.com:8443",
		"example.com:/srv/app.git":                 "ssh://example.com/srv/app.git example.com:22 example.com:443",
		"git@Work_Hub:acme/app":                    "git@Work_Hub:acme/app work_hub:22 work_hub:443",
		"ssh://a$(x)/app":                          "", "https://u%0d@example.com/a": "", "example.com:a%0ab": "",
		"ext::sh -c x": "", "/srv/app.git": "", "../app": "", "file:///srv/app": "", "git://example.com/app": "",
		"ssh://-oProxyCommand=x/app": "", "ssh://-o@example.com/app": "", "https://*.example.com/a": "", "http://169.254.0.1/a": "", "https:///a": "",
	} {
		got := ""
		if a, err := parseAddress(text); err == nil {
			got = a.forGit() + " " + a.host.String() + " " + a.apiHost().String()
		}
		if got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func FuzzAddress(f *testing.F) {
	f.Add("https://u:secret@example.com/a/b")
	f.Add("git@example.com:-a")
	f.Add("host#fragment:")
	f.Fuzz(func(t *testing.T, text string) {
		a, err := parseAddress(text)
		if _, hasPassword := a.User.Password(); err == nil && (hasPassword || a.forGit()[0] == '-' || a.host.Port == 0) {
			t.Errorf("%q gives %q", text, a.forGit())
		}
	})
}
