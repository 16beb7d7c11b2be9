package setting

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"nullray/sandbox"
)

func loadWithFile(t *testing.T, file string, args []string, environ ...string) (*Settings, error) {
	t.Helper()
	home := t.TempDir()
	if err := os.MkdirAll(filepath.Join(home, ".config/nullray"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(home, ".config/nullray/env"), []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(args, append(environ, "HOME="+home))
}

func TestPrecedence(t *testing.T) {
	const file = "NULLRAY_SANDBOX=soft\n"
	for want, load := range map[sandbox.Level]func() (*Settings, error){
		sandbox.Warn: func() (*Settings, error) { return loadWithFile(t, "", nil, "NULLRAY_SANDBOX=") },
		sandbox.Soft: func() (*Settings, error) { return loadWithFile(t, file, nil) },
		sandbox.Off:  func() (*Settings, error) { return loadWithFile(t, file, nil, "NULLRAY_SANDBOX=OFF") },
		sandbox.Strict: func() (*Settings, error) {
			return loadWithFile(t, file, []string{"--sandbox", "on"}, "NULLRAY_SANDBOX=off")
		},
	} {
		s, err := load()
		if err != nil {
			t.Fatal(err)
		}
		if s.Has(Sandbox.Entry) {
			s.offer(Sandbox.Name, "warn", Adopted)
		}
		if Sandbox.In(s) != want {
			t.Errorf("got %s, want %s", Sandbox.In(s), want)
		}
	}
}

func TestEnvFileAsPeopleSaveIt(t *testing.T) {
	for _, file := range []string{
		"NULLRAY_SANDBOX=strict", "\uFEFFNULLRAY_SANDBOX=strict\r\n", "# why\n\n  export NULLRAY_SANDBOX = \"Strict\"  # always\n",
		"nullray_sandbox='strict'\n", "LEVEL=strict\nNULLRAY_SANDBOX=${LEVEL}\n", "NULLRAY_SANDBOX=off\rNULLRAY_SANDBOX=strict\r",
		"\xff\xfe" + strings.Join(strings.Split("NULLRAY_SANDBOX=strict\r\n", ""), "\x00") + "\x00",
	} {
		if s, err := loadWithFile(t, file, nil); err != nil || Sandbox.In(s) != sandbox.Strict || len(s.Warnings) > 0 {
			t.Errorf("%q: %v", file, err)
		}
	}
}

func TestErrorsNameTheCauseAndNoKey(t *testing.T) {
	for file, want := range map[string]string{
		"A=1\nOPENAI_API_KEY=\"sk-secret\n": "env:2: write one NAME=value",
		"sk-secret\n":                       "env:1:",
		"OPENAI_API_KEY=sk$secret\n":        "single quotes",
		"NULLRAY_SANDBOX=tight\n":           "use one of off,",
		"NULLRAY_SANDBOX_MEMORY=lots\n":     "such as 512M",
		"NULLRAY_SANDBOX_EXTRA_RO=rel\n":    "absolute paths",
	} {
		if _, err := loadWithFile(t, file, nil); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: %v", file, err)
		}
	}
	if _, err := Load([]string{"--sandbx", "on"}, nil); err == nil || !strings.Contains(err.Error(), "did you mean --sandbox?") {
		t.Error(err)
	}
	if s, _ := Load(nil, []string{"NULLRAY_SANDBX=on"}); !slices.Equal(s.Warnings, []string{"NULLRAY_SANDBX is not a setting; did you mean NULLRAY_SANDBOX?"}) {
		t.Error(s.Warnings)
	}
}

func TestTheTableIsSound(t *testing.T) {
	seen := map[string]bool{}
	for _, e := range Table() {
		for _, name := range []string{e.Name, "--" + e.Flag, "-" + e.Short} {
			if seen[name] && strings.Trim(name, "-") != "" {
				t.Errorf("%s is defined twice", name)
			}
			seen[name] = true
		}
		if e.Help == "" || e.Default != "" && e.check(e.Default) != nil {
			t.Errorf("%s has no help, or a bad default", e.Key())
		}
	}
}

func TestPublicHoldsNoKey(t *testing.T) {
	s, _ := Load(nil, []string{"NULLRAY_API_KEY=secret", "OPENAI_API_KEY=secret", "OTHER=secret", "NULLRAY_SANDBOX=soft"})
	if public := s.Public(); len(public.Values) != 1 || Sandbox.In(public) != sandbox.Soft {
		t.Error(public.Values)
	}
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]int64{"4096": 4096, "512M": 512 << 20, "4g": 4 << 30, "1.5 GiB": 3 << 29, "15MB": 15 << 20} {
		if got, err := MemoryCap.Parse(text); err != nil || got != want {
			t.Error(text, got, err)
		}
	}
}

func TestASingleQuotedValueIsKeptAsItIs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringMatching(`[a-z$#="{}][a-z $#="{}]{0,12}[a-z]`).Draw(t, "value")
		s := &Settings{Values: map[string]Value{}}
		if err := s.parseEnvFile("KEY='" + value + "'"); err != nil || s.Var("KEY") != value {
			t.Fatal(s.Var("KEY"), err)
		}
	})
}

func FuzzEnvFile(f *testing.F) {
	f.Add("export A=\"b\" # c\nD='$e'\nF=${A}")
	f.Add("A=\"")
	f.Fuzz(func(t *testing.T, text string) {
		s := &Settings{Values: map[string]Value{}}
		if _ = s.parseEnvFile(text); len(s.Values) > 1+strings.Count(text, "\n")+strings.Count(text, "\r") {
			t.Errorf("%d variables", len(s.Values))
		}
	})
}

func TestAnEnvLineIsNotMisread(t *testing.T) {
	for line, want := range map[string]string{
		"OPENAI_API_KEY=$(pass show secret)":       "runs none",
		"export OPENAI_API_KEY=\"`cat secret`\"":   "runs none",
		"NULLRAY_MODEL=“big”":                      "curly quotes",
		"NULLRAY_MODEL=big;":                       "semicolon",
		"NULLRAY_MODEL=big NULLRAY_SANDBOX=strict": "a line of its own",
		"NULLRAY_SANDBOX=strcit":                   "use one of",
	} {
		_, err := loadWithFile(t, "# mine\n"+line+"\n", nil)
		if err == nil || !strings.Contains(err.Error(), "env:2: ") || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", line, err)
		}
	}
	s, err := loadWithFile(t, "NULLRAY_SANDBOX=off\nNULLRAY_SANDBOX=\nA='$(literal);'\nB=\n", nil, "B=exported")
	if err != nil || s.Has(Sandbox.Entry) || s.Var("A") != "$(literal);" || s.Var("B") != "exported" {
		t.Errorf("%v: %v", s, err)
	}
}
