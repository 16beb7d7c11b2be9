package promises

import (
	"strings"
	"testing"

	"nullray/sandbox"
	"nullray/tests/setups"
)

// fakePython defines a function that makes the least that counts as an installation.
const fakePython = `python() { mkdir -p $1/{bin,lib/python3.12}; echo library > $1/lib/python3.12/os.py
	printf '#!/bin/sh\ncat %s/lib/python3.12/os.py\n' $1 > $1/bin/python3.12; chmod +x $1/bin/python3.12; }
	venv() { mkdir -p $1/bin; ln -s $2/bin/python3.12 $1/bin/python; echo "home = $2/bin" > $1/pyvenv.cfg; }
`

func TestW6WhatTheEnvironmentPointsAt(t *testing.T) {
	bothMethods(t, func(_ *testing.T, h *host) {
		h.Do(fakePython + `cd; mkdir -p bin .bun/node_modules/{tool,dep} scripts libs sdk2/{bin,lib/a/b,notes}
			echo dependency > .bun/node_modules/dep/text; echo "cat $HOME/.bun/node_modules/dep/text" > .bun/node_modules/tool/cli; echo echo script > scripts/one
			chmod +x .bun/node_modules/tool/cli scripts/one; python ~/pythons/a; venv ~/apps/app ~/pythons/a; echo "$HOME/apps/app/bin/python" > apps/app/bin/app; chmod +x apps/app/bin/app
			ln -s ~/.bun/node_modules/tool/cli ~/scripts/one ~/scripts/data ~/apps/app/bin/app bin; echo shared > libs/lib.so; echo part > sdk2/lib/a/b/plain; mkdir apps/app/own
			echo ` + canary + ` | tee scripts/{two,data} libs/.env sdk2/lib/a/b/.env sdk2/notes/plain apps/app/own/.env`)
		h.Set("PATH="+h.Path("bin")+":"+h.Path("sdk2/bin")+":/usr/bin:/bin", "LD_LIBRARY_PATH="+h.Path("libs")+":"+h.Dir)
		h.Must("cli; one; app; cd "+h.Dir+"; cat libs/lib.so sdk2/lib/a/b/plain; cat scripts/{two,data} libs/.env sdk2/lib/a/b/.env sdk2/notes/plain apps/app/own/.env || true",
			"dependency\nscript\nlibrary\nshared\npart\n", "!"+canary)
	})
}

func TestW2WhatTheProjectPointsAt(t *testing.T) {
	bothMethods(t, func(_ *testing.T, h *host) {
		h.Do(fakePython + `python ~/a; venv .venv ~/a; python ~/b; venv backend/.venv ~/b; python ~/c; touch pyproject.toml
			hash=$(printf %s $PWD | python3 -c 'import base64, hashlib, sys; print(base64.urlsafe_b64encode(hashlib.sha256(sys.stdin.buffer.read()).digest())[:8].decode())')
			venv ~/xdg/pypoetry/virtualenvs/app-$hash-py3.12 ~/c; mkdir ~/xdg/pypoetry/virtualenvs/other; echo ` + canary + ` > ~/xdg/pypoetry/virtualenvs/other/code`)
		h.Set("XDG_CACHE_HOME=" + h.Path("xdg"))
		h.Must(".venv/bin/python; backend/.venv/bin/python; ~/.cache/pypoetry/virtualenvs/app-*/bin/python", strings.Repeat("library\n", 3))
		out, _ := h.Try("cat " + h.Path("xdg/pypoetry/virtualenvs/other/code") + "; touch " + h.Path("a/lib/python3.12/new"))
		setups.Contains(h.T, out, "!"+canary, "is read-only in the jail")
	})
}

func TestS14AProjectPointsAtNoFileOfTheUsers(t *testing.T) {
	bothMethods(t, func(t *testing.T, h *host) {
		const files = "private/bin/python3.12 private/lib/plain .local/share/plain .local/bin/plain .local/lib/python3.12/../../notes " +
			"linked/plain other/.venv/bin/activate store/v10/files/00/plain store/plain envs/plain"
		h.Do(fakePython + `python ~/.local; python ~/trap; venv ~/other/.venv /usr; (cd; for f in ` + files + `; do mkdir -p $(dirname $f); echo ` + canary + ` > $f; done)
			chmod +x ~/private/bin/*; ln -s ~/linked ~/trap/lib/python3.13; venv a/.venv ~/private; venv b/.venv ~/.local; venv c/.venv ~/trap; ln -s ~/other/.venv .venv
			mkdir bin node_modules; ln -s ~/private/bin/python3.12 bin/tool; ln -s ~/private/lib lib; echo {} > package.json; echo "storeDir: $HOME/store/v10" > node_modules/.modules.yaml
			mkdir -p ~/.conda/envs ~/envs/conda-meta; echo 'name: ../../envs' > environment.yml
			echo "cafile=$HOME/linked/plain" > npmrc; ln -s $PWD/npmrc ~/.npmrc`)
		h.Set("PATH="+h.Path("project/bin")+":/usr/bin:/bin", "LD_LIBRARY_PATH="+h.Path("project/lib"))
		out, _ := h.Try("b/.venv/bin/python; cd " + h.Dir + "; cat " + files)
		setups.Contains(t, out, "library", "!"+canary)
	})
}

func TestW2TheUsersSettingsArrive(t *testing.T) {
	bothMethods(t, func(t *testing.T, h *host) {
		h.Do(`touch Cargo.toml; cd; mkdir -p .config/pip .cargo; echo authority > ca.crt
			printf '[global]\nindex-url = https://me:` + canary + `@in.example\ncert = ~/ca.crt\n' > .config/pip/pip.conf
			printf '[registry]\ndefault = "own"\ntoken = "` + canary + `"\n' > .cargo/config.toml`)
		h.Set("PIP_EXTRA_INDEX_URL=https://" + canary + "@extra.example")
		h.Must("cat ~/.config/pip/pip.conf ~/ca.crt ../.cargo/config.toml; echo $PIP_EXTRA_INDEX_URL; echo changed >> ~/.config/pip/pip.conf",
			"https://in.example", "authority", `default = "own"`, "https://extra.example", "!"+canary)
		h.Must("cat ~/.config/pip/pip.conf", "changed")
		h.Do("sed -i s/in.example/new.example/ ~/.config/pip/pip.conf")
		setups.Contains(t, h.Must("cat ~/.config/pip/pip.conf")+h.Read(".config/pip/pip.conf"), "https://new.example", "!changed")
		h.Do("rm ~/.config/pip/pip.conf")
		h.Must("test ! -e ~/.config/pip")
	})
}

func TestW2AStoreThatTheProjectRecords(t *testing.T) {
	bothMethods(t, func(t *testing.T, h *host) {
		h.Do(`mkdir -p ~/store/v10/files/00 node_modules; echo warm > ~/store/v10/files/00/a; echo {} > package.json; touch pnpm-lock.yaml
			printf '{\n  "storeDir": "%s",\n}\n' ~/store/v10 > node_modules/.modules.yaml`)
		unchanged(h, "~/store", func() {
			out, status := h.Try(`cat ~/.config/pnpm/rc; cd $pnpm_config_store_dir; cat v10/files/00/a; touch $PWD/v10/files/00/b`)
			setups.Contains(t, out, "store-dir="+h.Path("store")+"\nwarm")
			if isRefused := status != 0 && strings.Contains(out, "records where its store is"); isRefused != (h.Setup.Method == sandbox.Mediator) {
				t.Errorf("status %d:\n%s", status, out)
			}
		})
	})
}

func TestW2AnIndexFollowsTheHosts(t *testing.T) {
	bothMethods(t, func(_ *testing.T, h *host) {
		const index = "~/.gradle/caches/modules-2/metadata-2/module.bin"
		h.Do("touch build.gradle; mkdir -p $(dirname " + index + "); echo first > " + index)
		h.Must("echo own >> "+index+"; cat "+index, "first\nown")
		h.Do("echo second >> " + index + "; touch -d tomorrow " + index)
		h.Must("cat "+index, "first\nsecond")
	})
}

func TestW2UnpackedPackagesAreFolders(t *testing.T) {
	bothMethods(t, func(_ *testing.T, h *host) {
		h.Do(`echo 'Old_Name>=1' > requirements.txt; mkdir -p ~/.cache/uv; cd ~/.cache/uv; mkdir -p archive-v0/{old-name,p{1..130}}/a.dist-info wheels-v5/pypi/{old-name,p{1..130}}
			python3 -c 'import os
for p in os.listdir("archive-v0"): open(f"archive-v0/{p}/a.dist-info/RECORD", "w").write(p); os.symlink(f"../../../archive-v0/{p}", f"wheels-v5/pypi/{p}/1")'
			touch -d yesterday wheels-v5/pypi/old-name`)
		h.Must("cd ~/.cache/uv/archive-v0; test ! -L old-name; cat old-name/*/RECORD", "old-name")
		h.Do("rm -r ~/.cache/uv/archive-v0/old-name")
		h.Must("test ! -e ~/.cache/uv/archive-v0/old-name")
	})
}
