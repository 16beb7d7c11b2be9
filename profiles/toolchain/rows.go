package toolchain

// A kind of toolchain is told by any of its signs. installed are its folders that people put nothing in.
type kind struct{ signs, installed []string }

func kinds() []kind {
	return []kind{
		{[]string{"pyvenv.cfg"}, []string{"lib*/python3*", "lib/pypy3*", "include", "share"}},
		{[]string{"conda-meta"}, []string{"conda-meta", "pkgs", "envs", "lib", "libexec", "include", "share", "man", "*-conda*-linux-gnu"}},
		{[]string{"pkg/tool"}, []string{"api", "doc", "lib", "misc", "pkg", "src", "test"}},             // Go
		{[]string{"jmods", "lib/modules"}, []string{"demo", "include", "jmods", "legal", "lib", "man"}}, // Java
		{[]string{"bin/m2.conf", "init.d/readme.txt"}, []string{"docs", "lib/plugins", "src"}},          // Maven, Gradle
	}
}

// languageTrees are large, and hold keys for their own tests.
func languageTrees() []string {
	return []string{
		"lib*/python?.*", "lib/pypy*", "lib/ruby", "lib/perl5", "lib/gcc", "lib/clang", "lib/rustlib", "lib/jvm", "lib/erlang", "lib/ghc*",
		"lib/ocaml", "lib/julia", "lib/zig", "lib/R", "lib/cmake", "include/node", "include/python*", "include/c++", "include/boost",
	}
}

func libraryPaths() []string {
	return []string{
		"$LD_LIBRARY_PATH", "$LIBRARY_PATH", "$CPATH", "$C_INCLUDE_PATH", "$CPLUS_INCLUDE_PATH", "$PYTHONPATH", "$NODE_PATH", "$CLASSPATH",
		"$PERL5LIB", "$PIP_FIND_LINKS", "$UV_FIND_LINKS",
	}
}

func condaEnvironments() []string {
	return []string{
		"$CONDA_ENVS_PATH", "$MAMBA_ROOT_PREFIX/envs", "$CONDA_EXE/../../envs", "~/.conda/envs", "~/miniforge3/envs", "~/miniconda3/envs",
		"~/anaconda3/envs", "~/micromamba/envs", "~/.local/share/mamba/envs",
	}
}

// settingsFile is one of the files in which a user sets a tool up. Keys are matched in lower case,
// with - for _ and with dots between the levels.
type settingsFile struct {
	// home is its usual place, and elsewhere are those that come before. In a home that ends in *, each file counts.
	home      string
	elsewhere []string
	format    format
	// A switch or a small number arrives unless it is under drop. Any other value arrives only if it is under keep.
	keep, drop []string
	// moves maps the keys that place a cache to the variables that would.
	moves map[string]string
	// above are the manifests of the tools that look for the file in each folder above the project, and fail if they cannot read it.
	above []string
	// addsUp says that the tool would count the file twice if it found it in both places.
	addsUp bool
}

func settingsFiles() []settingsFile {
	pip := []string{
		"*.index-url", "*.extra-index-url", "*.index", "*.find-links", "*.trusted-host", "*.cert", "*.only-binary", "*.no-binary", "*.constraint",
		"*.use-feature", "*.upgrade-strategy", "*.format", "*.progress-bar", "*.root-user-action", "*.uploaded-prior-to",
	}
	pipMoves := map[string]string{"global.cache-dir": "PIP_CACHE_DIR"}
	npm := []string{
		"registry", "@*:registry", "cafile", "ca", "ca[]", "save-prefix", "loglevel", "before", "omit", "include", "tag", "init?*", "install-strategy",
		"node-linker", "*hoist-pattern*", "resolution-mode", "minimum-release-age*", "replace-registry-host", "*-mirror", "disturl",
	}
	npmMoves := map[string]string{"cache": "npm_config_cache", "store-dir": "npm_config_store_dir"}
	proxies := []string{"*proxy*", "*proxies*"}
	return []settingsFile{
		{home: ".pip/pip.conf", format: iniFile, keep: pip, moves: pipMoves},
		{home: ".config/pip/pip.conf", elsewhere: []string{"$PIP_CONFIG_FILE", "$XDG_CONFIG_HOME/pip/pip.conf"}, format: iniFile, keep: pip, moves: pipMoves},
		{
			home: ".config/uv/uv.toml", elsewhere: []string{"$UV_CONFIG_FILE", "$XDG_CONFIG_HOME/uv/uv.toml"}, format: tomlFile,
			keep: []string{
				"index.name", "index.url", "index.format", "*index-url", "*find-links", "*index-strategy", "*resolution", "*prerelease", "*exclude-newer*",
				"python-preference", "allow-insecure-host", "required-version", "*no-binary*", "*only-binary", "*no-build*", "fork-strategy", "add-bounds",
			},
			moves: map[string]string{"cache-dir": "UV_CACHE_DIR"},
		},
		{
			home: ".config/pypoetry/config.toml", elsewhere: []string{"$POETRY_CONFIG_DIR/config.toml", "$XDG_CONFIG_HOME/pypoetry/config.toml"}, format: tomlFile,
			keep:  []string{"repositories.*.url", "virtualenvs.prompt", "installer.*-binary"},
			moves: map[string]string{"cache-dir": "POETRY_CACHE_DIR", "virtualenvs.path": "POETRY_VIRTUALENVS_PATH"},
		},
		{
			home: ".cache/pypoetry/virtualenvs/envs.toml", format: tomlFile, keep: []string{"*.minor", "*.patch"},
			elsewhere: []string{"$POETRY_VIRTUALENVS_PATH/envs.toml", "$POETRY_CACHE_DIR/virtualenvs/envs.toml", "$XDG_CACHE_HOME/pypoetry/virtualenvs/envs.toml"},
		},
		{
			home: ".condarc", elsewhere: []string{"$CONDARC"}, format: yamlFile, drop: proxies,
			keep: []string{"channels", "default-channels", "channel-alias", "channel-priority", "custom-channels.*", "ssl-verify", "solver"},
		},
		{
			home: ".npmrc", elsewhere: []string{"$NPM_CONFIG_USERCONFIG", "$npm_config_userconfig"}, format: pairsFile,
			keep: npm, drop: []string{"*proxy", "//*"}, moves: npmMoves, above: []string{"yarn.lock"},
		},
		{home: ".config/pnpm/rc", elsewhere: []string{"$XDG_CONFIG_HOME/pnpm/rc"}, format: pairsFile, keep: npm, drop: []string{"*proxy", "//*"}, moves: npmMoves},
		{
			home: ".config/pnpm/config.yaml", elsewhere: []string{"$XDG_CONFIG_HOME/pnpm/config.yaml"}, format: yamlFile, drop: proxies,
			keep:  []string{"registry", "registries.*", "nodelinker", "resolutionmode", "minimumreleaseage*", "saveprefix"},
			moves: map[string]string{"storedir": "pnpm_config_store_dir"},
		},
		{
			home: ".yarnrc", format: propertiesFile, keep: append([]string{"yarn-offline-mirror"}, npm...), drop: []string{"*proxy", "//*"},
			moves: map[string]string{"cache-folder": "YARN_CACHE_FOLDER"}, above: []string{"yarn.lock"},
		},
		{
			home: ".yarnrc.yml", format: yamlFile, drop: []string{"*proxy"},
			keep:  []string{"*npmregistryserver", "nodelinker", "nmmode", "httpscafilepath", "unsafehttpwhitelist", "defaultsemverrangeprefix", "npmminimalagegate", "compressionlevel"},
			moves: map[string]string{"globalfolder": "YARN_GLOBAL_FOLDER"}, above: []string{"yarn.lock", ".yarnrc.yml"},
		},
		{
			home: ".m2/settings.xml", format: xmlFile, drop: []string{"settings.servers.*", "settings.proxies.*"},
			keep: []string{
				"settings.mirrors.*", "settings.plugingroups.*", "settings.activeprofiles.*", "*.profile.id", "*.profile.activation.*",
				"*.profile.repositories.*", "*.profile.pluginrepositories.*", "*.properties.maven.compiler.*", "*.properties.project.*encoding",
			},
			moves: map[string]string{"settings.localrepository": "maven.repo.local"},
		},
		{home: ".m2/toolchains.xml", format: xmlFile, keep: []string{"*.type", "*.provides.*", "*.jdkhome"}},
		{
			home: ".gradle/gradle.properties", elsewhere: []string{"$GRADLE_USER_HOME/gradle.properties"}, format: propertiesFile, drop: proxies,
			keep: []string{
				"org.gradle.jvmargs", "org.gradle.java.*", "org.gradle.console", "org.gradle.*.mode", "org.gradle.logging.*", "kotlin.daemon.jvmargs",
				"*repo*url", "*maven*url", "*mirror*url", "*nexus*url", "*artifactory*url",
			},
		},
		{home: ".gradle/init.gradle*", elsewhere: []string{"$GRADLE_USER_HOME/init.gradle*"}, format: scriptFile},
		{home: ".gradle/init.d/*", elsewhere: []string{"$GRADLE_USER_HOME/init.d/*"}, format: scriptFile},
		{
			home: ".config/go/env", elsewhere: []string{"$GOENV", "$XDG_CONFIG_HOME/go/env"}, format: pairsFile,
			keep: []string{
				"goproxy", "goprivate", "gonoproxy", "gosumdb", "gonosumdb", "goinsecure", "govcs", "goflags", "gotoolchain", "goexperiment",
				"goos", "goarch", "goamd64", "goarm*", "go111module", "cc", "cxx", "cgo-*",
			},
			moves: map[string]string{"gopath": "GOPATH", "gomodcache": "GOMODCACHE", "gocache": "GOCACHE"},
		},
		cargoSettings("config.toml"), cargoSettings("config"),
	}
}

func cargoSettings(name string) settingsFile {
	return settingsFile{
		home: ".cargo/" + name, elsewhere: []string{"$CARGO_HOME/" + name}, format: tomlFile, above: []string{"Cargo.toml"}, addsUp: true,
		keep: []string{
			"source.*", "registries.*.index", "registries.*.protocol", "registry.default", "alias.*", "profile.*", "term.*", "resolver.*", "cargo-new.vcs",
			"build.target", "*.rustflags", "*.rustdocflags", "target.*.linker", "target.*.runner", "http.cainfo",
		},
		drop: []string{"env.*", "http.proxy*"},
	}
}
