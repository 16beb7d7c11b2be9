package promises

import (
	"testing"

	"nullray/tests/scripted"
	"nullray/tests/setups"
)

func TestWhatAGlobalAliasTakesFromTheProjectIsListed(t *testing.T) {
	everywhere(t, func(t *testing.T, h *host) {
		h.Do(repository + `mkdir -p .venv/bin; ln -s /bin/sh .venv/bin/python; touch manage.py clean.sh tool
			git config --global alias.migrate '!python manage.py migrate'; git config --global alias.build '!sh build.sh'
			git config --global alias.clean-up '!sh clean.sh'; git config --global filter.x.clean 'sh clean.sh'
			git config --global alias.tool "!$PWD/tool"`)
		h.Set("PATH=" + h.Path("project/.venv/bin") + ":/usr/bin:/bin")
		output, _ := converse(h, scripted.Shell(
			"echo edited > manage.py; echo made > build.sh; ln -sf /bin/true .venv/bin/python; echo planted > clean.sh; echo planted > tool"))
		setups.Contains(t, output, "review first: .venv/bin/python, build.sh, manage.py")
		setups.Contains(t, h.Do("cat manage.py build.sh clean.sh tool; readlink .venv/bin/python"), "edited\nmade\n/bin/true")
	})
}

func TestAHintNamesWhatIsGuarded(t *testing.T) {
	everywhere(t, func(t *testing.T, h *host) {
		h.Do(repository + `git init -q lib; ln -s /bin/cat filter; git config filter.x.clean "$PWD/filter"`)
		out, _ := h.Try("cd lib; git remote add origin https://example.com/r")
		setups.Contains(t, out, "this change to lib/.git/config", "!"+h.Path("project/.git/config"))
		out, _ = h.Try("mv filter other")
		setups.Contains(t, out, h.Path("project/filter")+" decides", "!NULLRAY_SANDBOX_EXTRA_RW")
	})
}
