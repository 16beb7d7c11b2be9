// Code generated from builtin/*.toml by go generate. DO NOT EDIT.

package profiles

func builtinProfile(name string) Profile {
	switch name {
	case "adopted":
		return Profile{
			Name: "adopted",
			Deny: []string{"~/.claude/settings.json", "$CLAUDE_CONFIG_DIR/settings.json", "~/.codex/config.toml", "~/.codex/auth.json", "$CODEX_HOME/config.toml", "$CODEX_HOME/auth.json", "~/.local/share/opencode/auth.json", "~/.config/opencode/opencode.json", "~/.config/opencode/opencode.jsonc", "~/.gemini/.env", "~/.gemini/settings.json", "$GEMINI_CLI_HOME/.gemini/.env", "$GEMINI_CLI_HOME/.gemini/settings.json", "~/.qwen/.env", "~/.qwen/settings.json", "~/.config/crush/crush.json", "~/.local/share/crush/crush.json", "$CRUSH_GLOBAL_CONFIG/crush.json", "$CRUSH_GLOBAL_DATA/crush.json", "~/.pi/agent/auth.json", "~/.pi/agent/settings.json", "~/.pi/agent/models.json", "$PI_CODING_AGENT_DIR/auth.json", "$PI_CODING_AGENT_DIR/settings.json", "$PI_CODING_AGENT_DIR/models.json", "~/.aider.conf.yml", "~/.config/goose/config.yaml", "~/.config/goose/secrets.yaml", "~/.config/aichat/config.yaml", "~/.config/io.datasette.llm/keys.json", "~/.config/io.datasette.llm/default_model.txt", "$LLM_USER_PATH/keys.json", "$LLM_USER_PATH/default_model.txt"},
		}
	case "desktop":
		return Profile{
			Name:      "desktop",
			GivesAway: "commands can change your programs' settings in ~/.config, and so what runs at your next login",
			Write:     []string{"~/.config", "$XDG_CONFIG_HOME"},
			Deny:      []string{"~/.config/git", "~/.config/opencode", "~/.config/crush", "~/.config/goose", "~/.config/aichat", "~/.config/io.datasette.llm", "~/.config/*/User/globalStorage"},
			Env:       []string{"XDG_CONFIG_HOME"},
			Roots:     []string{"XDG_CONFIG_HOME=~/.config"},
		}
	case "docker":
		return Profile{
			Name:      "docker",
			GivesAway: "commands can drive the container daemon, which can read and change all that it can: usually the whole machine",
			Sockets:   []string{"/var/run/docker.sock", "$XDG_RUNTIME_DIR/docker.sock", "~/.docker/desktop/docker.sock", "$XDG_RUNTIME_DIR/podman/podman.sock", "/run/podman/podman.sock"},
			Env:       []string{"DOCKER_API_VERSION", "DOCKER_BUILDKIT", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH"},
		}
	case "docs":
		return Profile{
			Name: "docs",
			Read: []string{"~/.cache/tldr", "~/.cache/tealdeer", "~/.cache/tlrc", "~/.tldr/cache", "~/.tldrc", "$XDG_CACHE_HOME/tldr", "$XDG_CACHE_HOME/tealdeer", "$RUSTUP_HOME/toolchains/*/share/doc", "~/.rustup/toolchains/*/share/doc"},
		}
	case "kube":
		return Profile{
			Name:      "kube",
			GivesAway: "commands hold your cluster credentials and can do all that you can do there",
		}
	case "remotes":
		return Profile{
			Name: "remotes",
			Deny: []string{"~/.ssh/config", "~/.config/gh/config.yml", "~/.config/gh/hosts.yml"},
		}
	case "stores":
		return Profile{
			Name: "stores",
			Deny: []string{"~/.ssh", "~/.gnupg", "$GNUPGHOME", "~/.netrc", "~/.authinfo", "~/.git-credentials", "~/.config/git/credentials", "~/.Xauthority", "~/.pki", "~/.local/share/keyrings", "~/.local/share/kwalletd", "~/.local/share/python_keyring", "~/.password-store", "$PASSWORD_STORE_DIR", "~/.local/share/gopass", "~/.config/gopass", "~/.config/op", "~/.op", "~/.config/1Password", "~/.config/Bitwarden", "~/.config/Bitwarden CLI", "~/.config/keepassxc", "~/.config/sops", "~/.config/age", "~/.vault-token", "~/.config/gh", "$GH_CONFIG_DIR", "~/.config/hub", "~/.config/glab-cli", "~/.config/tea", "~/.config/github-copilot", "~/.subversion/auth", "~/.aws", "$AWS_SHARED_CREDENTIALS_FILE", "~/.azure", "$AZURE_CONFIG_DIR", "~/.config/gcloud", "$CLOUDSDK_CONFIG", "$GOOGLE_APPLICATION_CREDENTIALS", "~/.oci", "~/.kube", "$KUBECONFIG", "~/.s3cfg", "~/.boto", "~/.mc", "~/.fly/config.yml", "~/.cloudflared", "~/.databrickscfg", "~/.snowflake", "~/.terraformrc", "~/.terraform.d/credentials.tfrc.json", "~/.pulumi/credentials.json", "~/.local/share/com.vercel.cli", "~/.config/doctl", "~/.config/hcloud", "~/.config/linode-cli", "~/.config/scw", "~/.config/openstack", "~/.config/rclone", "~/.config/argocd", "~/.config/helm", "~/.config/configstore", "~/.config/netlify", "~/.config/.wrangler", "~/.wrangler", "~/.config/stripe", "~/.config/syncthing", "~/.config/ngrok", "~/.sentryclirc", "~/.docker/config.json", "$DOCKER_CONFIG/config.json", "~/.config/containers/auth.json", "~/.npmrc", "~/.yarnrc.yml", "~/.pypirc", "~/.config/pypoetry/auth.toml", "~/.config/pip", "~/.pip/pip.conf", "~/.local/share/uv/credentials", "~/.cargo/credentials", "~/.cargo/credentials.toml", "$CARGO_HOME/credentials.toml", "~/.gem/credentials", "~/.local/share/gem/credentials", "~/.bundle/config", "~/.m2/settings.xml", "~/.m2/settings-security.xml", "~/.gradle/gradle.properties", "~/.config/composer/auth.json", "~/.composer/auth.json", "~/.config/NuGet", "~/.nuget/NuGet", "~/.cache/huggingface/token", "~/.cache/huggingface/stored_tokens", "$HF_HOME/token", "~/.kaggle", "~/.pgpass", "~/.my.cnf", "~/.mylogin.cnf", "~/.claude.json", "~/.claude/.credentials.json", "$CLAUDE_CONFIG_DIR/.credentials.json", "$CLAUDE_CONFIG_DIR/.claude.json", "~/.config/Claude", "~/.codex/.credentials.json", "~/.gemini/oauth_creds.json", "~/.gemini/mcp-oauth-tokens.json", "~/.qwen/oauth_creds.json", "~/.aider/oauth-keys.env", "~/.local/share/opencode/mcp-auth.json", "~/.continue/config.json", "~/.continue/config.yaml", "~/.cursor/mcp.json", "~/.config/cursor/auth.json", "~/.mcp-auth", "~/.mozilla", "~/.config/mozilla", "~/.librewolf", "~/.zen", "~/.thunderbird", "~/.config/google-chrome", "~/.config/google-chrome-beta", "~/.config/google-chrome-unstable", "~/.config/chromium", "~/.config/BraveSoftware", "~/.config/microsoft-edge", "~/.config/microsoft-edge-beta", "~/.config/microsoft-edge-dev", "~/.config/vivaldi", "~/.config/opera", "~/.var/app", "~/snap/firefox", "~/snap/chromium", "~/snap/thunderbird", "~/.config/Signal", "~/.config/Slack", "~/.config/discord", "~/.config/Element", "~/.config/evolution", "~/.msmtprc", "~/.config/Code/User/globalStorage", "~/.config/VSCodium/User/globalStorage", "~/.config/Cursor/User/globalStorage", "~/.bash_history", "~/.zsh_history", "~/.local/share/fish/fish_history"},
		}
	case "system":
		return Profile{
			Name:    "system",
			Read:    []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/snap", "/nix/store", "/nix/var/nix/profiles", "/run/current-system", "/gnu/store", "/home/linuxbrew/.linuxbrew", "/var/lib/ca-certificates", "/var/lib/dpkg", "/var/cache/fontconfig", "/sys/devices/system/cpu", "/sys/devices/system/node", "/sys/kernel/mm/transparent_hugepage", "/sys/fs/cgroup", "$SSL_CERT_FILE", "$SSL_CERT_DIR", "$CURL_CA_BUNDLE", "$REQUESTS_CA_BUNDLE", "$NODE_EXTRA_CA_CERTS", "$GIT_SSL_CAINFO", "$PIP_CERT", "$NIX_SSL_CERT_FILE", "$CARGO_HTTP_CAINFO"},
			Devices: []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"},
			Deny:    []string{"/etc/shadow", "/etc/gshadow", "/etc/ssh/ssh_host_*_key", "/etc/dropbear", "/etc/ssl/private", "/etc/pki/tls/private", "/etc/security/opasswd", "/etc/sudoers.d", "/etc/apt/auth.conf", "/etc/apt/auth.conf.d", "/etc/kubernetes", "/etc/rancher", "/etc/letsencrypt", "/etc/wireguard", "/etc/NetworkManager/system-connections", "/etc/docker", "/etc/gitlab-runner", "/etc/mysql/debian.cnf", "/etc/environment"},
			Env:     []string{"PATH", "USER", "LOGNAME", "SHELL", "TERM", "COLORTERM", "NO_COLOR", "LANG", "LANGUAGE", "LC_*", "TZ", "CI", "SOURCE_DATE_EPOCH", "SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "PIP_CERT", "NIX_SSL_CERT_FILE", "CARGO_HTTP_CAINFO", "LOCALE_ARCHIVE", "GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL", "EMAIL"},
		}
	case "toolchains":
		return Profile{
			Name:   "toolchains",
			Read:   []string{"$GOROOT", "$JAVA_HOME", "$MAVEN_HOME", "$VIRTUAL_ENV", "$CONDA_PREFIX", "$PYENV_ROOT", "$NVM_DIR", "$RBENV_ROOT", "$RUSTUP_HOME", "$CARGO_HOME/bin", "$MISE_DATA_DIR", "$ASDF_DATA_DIR", "$VOLTA_HOME", "~/.pyenv", "~/.nvm", "~/.rbenv", "~/.rustup", "~/.cargo/bin", "~/sdk", "~/.asdf", "~/.tool-versions", "~/.volta", "~/.sdkman/candidates", "~/.nix-profile", "~/.local/lib", "~/.local/share/mise", "~/.local/share/uv/python", "~/.local/share/uv/tools", "~/.local/share/fnm", "~/.local/share/pipx/venvs", "~/.local/pipx/venvs", "~/.cache/node/corepack", "~/.cache/ms-playwright"},
			Env:    []string{"CC", "CXX", "AR", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "CPATH", "LIBRARY_PATH", "LD_LIBRARY_PATH", "PKG_CONFIG_PATH", "CMAKE_PREFIX_PATH", "ASAN_OPTIONS", "UBSAN_OPTIONS", "OPENBLAS_*", "OMP_NUM_THREADS", "NIX_CFLAGS_COMPILE", "NIX_LDFLAGS", "NIX_CC*", "NIX_BINTOOLS*", "GOROOT", "GOFLAGS", "GOOS", "GOARCH", "GOAMD64", "GOEXPERIMENT", "GODEBUG", "GOMAXPROCS", "GOTOOLCHAIN", "GOWORK", "GOPROXY", "GOSUMDB", "GOPRIVATE", "GONOPROXY", "GONOSUMDB", "CGO_*", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "RUSTUP_AUTO_INSTALL", "RUSTFLAGS", "RUST_BACKTRACE", "RUST_LOG", "CARGO_BUILD_*", "CARGO_PROFILE_*", "CARGO_TERM_*", "CARGO_INCREMENTAL", "CARGO_NET_OFFLINE", "PYTHONPATH", "PYTHONHOME", "PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE", "PYTHONHASHSEED", "PYTHONUTF8", "PYTHONWARNINGS", "VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_DEFAULT_ENV", "PYENV_ROOT", "PYENV_VERSION", "PIP_INDEX_URL", "PIP_FIND_LINKS", "PIP_NO_INDEX", "PIP_DISABLE_PIP_VERSION_CHECK", "NODE_ENV", "NODE_PATH", "NODE_OPTIONS", "NVM_DIR", "NVM_BIN", "VOLTA_HOME", "NPM_CONFIG_REGISTRY", "npm_config_registry", "JAVA_HOME", "MAVEN_HOME", "RBENV_ROOT", "RBENV_VERSION", "MISE_DATA_DIR", "ASDF_DATA_DIR"},
			Set:    []string{"npm_config_update_notifier=false"},
			Roots:  []string{"RUSTUP_HOME=~/.rustup", "PYENV_ROOT=~/.pyenv", "RBENV_ROOT=~/.rbenv", "MISE_DATA_DIR=~/.local/share/mise"},
			Caches: []profileCache{profileCache{Name: "go-mod", Host: []string{"$GOMODCACHE", "$GOPATH/pkg/mod", "~/go/pkg/mod"}, Home: "go/pkg/mod", Markers: []string{"go.mod"}, Whole: "*@v?*", Variable: "GOMODCACHE", Parent: false}, profileCache{Name: "go-build", Host: []string{"$GOCACHE", "$XDG_CACHE_HOME/go-build", "~/.cache/go-build"}, Home: ".cache/go-build", Markers: []string{"go.mod"}, Whole: "", Variable: "", Parent: false}, profileCache{Name: "cargo-registry", Host: []string{"$CARGO_HOME/registry", "~/.cargo/registry"}, Home: ".cargo/registry", Markers: []string{"Cargo.toml"}, Whole: "*-[0-9]*.[0-9]*.[0-9]*", Variable: "CARGO_HOME", Parent: true}, profileCache{Name: "cargo-git", Host: []string{"$CARGO_HOME/git", "~/.cargo/git"}, Home: ".cargo/git", Markers: []string{"Cargo.toml"}, Whole: "", Variable: "", Parent: false}, profileCache{Name: "npm", Host: []string{"$npm_config_cache/_cacache", "$NPM_CONFIG_CACHE/_cacache", "~/.npm/_cacache"}, Home: ".npm/_cacache", Markers: []string{"package.json"}, Whole: "", Variable: "", Parent: false}, profileCache{Name: "pip", Host: []string{"$PIP_CACHE_DIR", "$XDG_CACHE_HOME/pip", "~/.cache/pip"}, Home: ".cache/pip", Markers: []string{"pyproject.toml", "setup.py", "requirements.txt"}, Whole: "", Variable: "", Parent: false}, profileCache{Name: "maven", Host: []string{"~/.m2/repository"}, Home: ".m2/repository", Markers: []string{"pom.xml"}, Whole: "", Variable: "", Parent: false}},
		}
	}
	panic("no built-in profile " + name)
}
