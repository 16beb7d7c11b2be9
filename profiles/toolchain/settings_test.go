package toolchain

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"nullray/profiles"
	"nullray/tests/setups"
)

// Each file has a credential wherever @@ stands.
var samples = map[string]struct {
	text string
	want []string
}{
	".config/pip/pip.conf": {
		"\ufeff[global]\r\n# index-url = https://@@@old.example\r\nIndex_URL: https://me:@@@in.example/simple\r\nextra-index-url =\r\n  https://@@@a.example/@scope\r\n" +
			"  https://me:a/@@@b.example/simple?sig=@@\r\ntimeout = 60\r\nproxy = http://me:@@@proxy.example\r\nclient-cert = @@\r\n",
		[]string{"[global]\nIndex_URL: https://in.example/simple\n", "\n  https://a.example/@scope\n  https://b.example/simple\n", "timeout = 60", "!proxy"},
	},
	".npmrc": {
		"@keycloak:registry=https://in.example/npm/ ; @@\n//in.example/npm/:_authToken=@@\n_auth=@@\nalways-auth=true\nignore-scripts=true\nfontawesome=@@\notp=123456\n",
		[]string{"@keycloak:registry=https://in.example/npm/\n", "ignore-scripts=true", "!auth", "!123456"},
	},
	".yarnrc":     {"\"@own:registry\" \"https://@@@in.example\"\n\"//in.example/:_authToken\" \"@@\"\n", []string{`"@own:registry" "https://in.example"`}},
	".yarnrc.yml": {"npmScopes:\n  own:\n    npmRegistryServer: https://in.example\n    npmAuthToken: @@\n    npmAlwaysAuth: true\n", []string{"own:", "https://in.example", "!Auth"}},
	".condarc":    {"channels:\n  - https://in.example/t/@@/own\n", []string{"https://in.example/t/hidden-by-nullray/own"}},
	".config/uv/uv.toml": {
		"[[index]]\nname = 'own'\nurl = 'https://in.example/0a1b2c3d4e5f6a7b@@/simple'\ndefault = true\n",
		[]string{"[[index]]", "https://in.example/hidden-by-nullray/simple", "default = true"},
	},
	".cargo/config.toml": {
		"[registries.own]\nindex = 'sparse+https://me:@@@in.example/'\ntoken = '@@'\n[env]\nSTRIPE = 'sk_4eC39Hq@@'\nAPI_KEY = '@@'\n" +
			"DB = {value = 'postgres://me:@@@db/x', force = true}\nMODE = 'staging'\n[build]\njobs = 4\n" +
			"[patch.crates-io]\na = {git = 'ssh://git@in.example/a'}\nb = {git = 'https://@@@in.example/b'}\n",
		[]string{"sparse+https://in.example/", "jobs = 4", `MODE = "staging"`, "!force", "ssh://git@in.example/a", "https://in.example/b"},
	},
	".config/pypoetry/config.toml": {"[http-basic.own\npassword = '@@'", []string{"could not parse"}},
	".config/go/env":               {"GOPROXY=https://a.example,https://me:@@@b.example,direct\nGOAUTH=echo @@\n", []string{"GOPROXY=https://a.example,https://b.example,direct"}},
	".m2/settings.xml": {
		`<?xml version="1.0" encoding="ISO-8859-1"?><settings xmlns="x"><!-- @@ --><servers><server><id>own</id><password>@@</password></server></servers>
		<proxies><proxy><active>true</active><password>@@</password></proxy></proxies><mirrors><mirror><url>https://me:@@@in.example/?a=1&amp;b=@@</url></mirror></mirrors>
		<profiles><profile><id>p</id><properties><sonar.login>@@</sonar.login><skipTests>true</skipTests></properties></profile></profiles></settings>`,
		[]string{"<url>https://in.example/</url>", "<skipTests>true", "<id>p</id>", "!prox", "!server"},
	},
	".gradle/gradle.properties": {
		"org.gradle.jvmargs=-Xmx2g \\\n -Dhttp.proxyPassword=@@\nrepoUrl=https\\://me\\:@@@in.example\nsigning.password = a\\\n  org.gradle.console=@@\nMAPS @@\norg.gradle.caching true\n",
		[]string{"org.gradle.jvmargs=-Xmx2g", "repoUrl=https://in.example", "org.gradle.caching true"},
	},
	".gradle/init.d/login.gradle":  {"credentials { password '@@' }", []string{"left this script out"}},
	".gradle/init.d/mirror.gradle": {"maven { url 'https://in.example/maven2' }", []string{"in.example/maven2"}},
}

func TestSettingsArriveWithoutCredentials(t *testing.T) {
	home := t.TempDir()
	rapid.Check(t, func(r *rapid.T) {
		secret := rapid.StringMatching(`Zq(-?[A-Za-z0-9+_]){6,30}`).Draw(r, "secret")
		name := rapid.SampledFrom(sampleNames()).Draw(r, "file")
		path := filepath.Join(home, name)
		_ = os.MkdirAll(filepath.Dir(path), 0o700)
		_ = os.WriteFile(path, []byte(strings.ReplaceAll(samples[name].text, "@@", secret)), 0o600)
		defer os.Remove(path)
		found := Find(profiles.ToolQuestion{Home: home}).Settings
		if len(found) != 1 || found[0].Home != name {
			r.Fatalf("found %v", found)
		}
		setups.Contains(t, found[0].Text, append(samples[name].want, "!"+secret)...)
	})
}

func sampleNames() []string { return slices.Sorted(maps.Keys(samples)) }

// What the judge refuses is in no copy, whatever the text.
func FuzzFormats(f *testing.F) {
	for _, sample := range samples {
		f.Add(sample.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, filter := range []format{pairsFile, propertiesFile, iniFile, tomlFile, yamlFile, xmlFile} {
			copied, _ := filter(text, func(_, value string) (string, bool) { return withoutCredentials(value), false })
			for line := range strings.Lines(copied) {
				if !strings.ContainsAny(strings.TrimSpace(line + "<")[:1], "[<") {
					t.Errorf("%q is left of %q", copied, text)
				}
			}
		}
	})
}
