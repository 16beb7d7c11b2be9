package permit

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"nullray/profiles/setting"
)

// withSaved reads rules as if the answer "always" had stored them.
func withSaved(t *testing.T, rules []Rule) Policy {
	saved, err := Saved{}.parse(savedRules{Allow: Texts(rules)})
	if err != nil {
		t.Fatal(err)
	}
	p := newPolicy(setting.PermsAsk)
	p.Allow = saved.Allow
	return p
}

func TestARuleThatWasSavedCoversNoUnseenCode(t *testing.T) {
	p := withSaved(t, mustRules(t, false, "Bash(python3 -)", "Bash(psql db)", "Bash(sed -f - a)", "Bash(sh -c 'python3 -')", "Bash(exec)", "Bash(echo:*)",
		"Bash(node /dev/fd/3)", "Bash(go test:*)", "Bash(rg:*)", "Bash(git commit:*)", "Bash(uniq -c)", "Bash(sed -n 1p)", "Bash(tee:*)", "Bash(env:*)"))
	expect(t, p, Run, "psql db", "psql db </dev/null", "psql db | uniq -c | sed -n 1p", "echo a | rg a; psql db", "echo $(psql db) | uniq -c",
		"go test -run X ./...", "git commit -F - <<E\ntext\nE")
	expect(t, p, Ask, "python3 - <<E\nx\nE", "python3 - <<-E\nx\nE", "python3 - <<<x", "echo x | python3 -", "echo x |& python3 -", "python3 - <a.go",
		"echo x | timeout 9 env python3 -", "{ python3 -; } <<<x", "echo x | (cd src && python3 -)", "echo x | echo $(python3 -)",
		"echo x | tee >(python3 -)", "echo x | sh -c 'python3 -'", "exec <<<x; python3 -", "while python3 -; do echo; done <a.go",
		"echo x | python3 - | uniq -c", "node /dev/fd/3 3<<<x", "psql db <<<x", "echo x | sed -f - a", "PYTHONSTARTUP=x python3 -",
		"go test -exec other ./...", "go test -toolexec=other", "rg --pre other x", "git commit --amend")
}

func TestAlwaysCoversItsLineAndNoOtherCode(t *testing.T) {
	forms := []string{"python3 - <<E\n%s\nE", "python3 <<'E'\n%s\nE", "echo %s | node", "perl <<<%s", "python3 -c '%s'", "node -e %s", "X=%s make",
		"env X=%s ./tool", "cat <<E | psql db\n%s\nE", "bash <<E\n%s\nE", "bash -c 'ruby <<<%s'", "python3 <(echo %s)", "go test -exec %s", "make -f - <<E\n%s\nE"}
	rapid.Check(t, func(r *rapid.T) {
		form := rapid.SampledFrom([]string{"", "cd src && ", "timeout 9 ", "ls; "}).Draw(r, "before") + rapid.SampledFrom(forms).Draw(r, "form")
		code := rapid.StringMatching(`x[a-z]{1,5}`).Draw(r, "code")
		shown, other := fmt.Sprintf(form, code), fmt.Sprintf(form, code+"2")
		p := withSaved(t, newPolicy(setting.PermsAsk).shell(shown).Always)
		if len(p.Allow) > 0 && p.shell(shown).Effect != Run || p.shell(other).Effect == Run {
			r.Errorf("%q saves %q", shown, Texts(p.Allow))
		}
	})
}
