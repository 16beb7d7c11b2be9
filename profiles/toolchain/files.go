package toolchain

import (
	"slices"
	"strings"

	"nullray/sandbox/harmless"
)

// settingsFile is one of the files in which a user sets a tool up. Keys are matched in lower case,
// with - for _ and with dots between the levels.
type settingsFile struct {
	// home is its usual place, and elsewhere are those that come before. In a home that ends in *, each file counts.
	home      string
	elsewhere []string
	format    format
	tool      tool
	// A switch or a small number arrives unless it is under drop. Any other value arrives only if it is under keep or plain.
	// The files that a value under keep names are granted. What is under drop changes nothing that is built, so its loss is not told.
	keep, plain, drop []string
	// variables are the keys whose names the user makes up. One arrives if neither its name nor its value suggests a secret.
	variables []string
	// relative are the keys whose paths count from the folder above the file's.
	relative []string
	// moves maps the keys that place a cache to the variables that would.
	moves map[string]string
	// above are the manifests of the tools that look for the file in each folder above the project, and fail if they cannot read it.
	above []string
	// addsUp says that the tool would count the file twice if it found it in both places.
	addsUp bool
}

// tool has the programs that read a file, and the files that show a project uses them.
type tool struct{ programs, manifests []string }

func toolOf(programs, manifests string) tool {
	return tool{strings.Fields(programs), strings.Fields(manifests)}
}

func settingsFiles() []settingsFile {
	return slices.Concat(pythonSettings(), nodeSettings(), javaSettings(), []settingsFile{goSettings(), cargoSettings("config.toml"), cargoSettings("config")})
}

func proxies() []string { return []string{"*proxy*", "*proxies*"} }

func pythonSettings() []settingsFile {
	const manifests = "pyproject.toml requirements.txt setup.py Pipfile environment.yml"
	pip := func(home string, elsewhere ...string) settingsFile {
		return settingsFile{
			home: home, elsewhere: elsewhere, format: iniFile, tool: toolOf("pip pip3 pipenv tox nox", manifests),
			keep: strings.Fields("*.index-url *.extra-index-url *.index *.find-links *.cert *.constraint *.build-constraint *.requirement"),
			plain: strings.Fields(`*.trusted-host *.only-binary *.no-binary *.use-feature *.use-deprecated *.upgrade-strategy *.format *.progress-bar *.root-user-action
				*.uploaded-prior-to *.platform *.python-version *.implementation *.abi *.config-settings *.global-option *.exists-action *timeout *.exclude *.group`),
			drop:  append(proxies(), "*.client-cert", "*.keyring-provider", "*.log"),
			moves: map[string]string{"global.cache-dir": "PIP_CACHE_DIR"},
		}
	}
	poetry := toolOf("poetry", "poetry.lock")
	return []settingsFile{
		pip(".pip/pip.conf"), pip(".config/pip/pip.conf", "$PIP_CONFIG_FILE", "$XDG_CONFIG_HOME/pip/pip.conf"),
		{
			home: ".config/uv/uv.toml", elsewhere: []string{"$UV_CONFIG_FILE", "$XDG_CONFIG_HOME/uv/uv.toml"}, format: tomlFile, tool: toolOf("uv uvx", "uv.lock"),
			keep: strings.Fields("index.url *index-url *find-links"),
			plain: strings.Fields(`index.name index.format index.cache-control.* *index-strategy *resolution *prerelease *exclude-newer* python-preference *allow-insecure-host
				required-version *no-binary* *only-binary *no-build* *fork-strategy add-bounds *dependency-metadata.* *-dependencies* *upgrade-package
				*reinstall-package *torch-backend *install-mirror *publish-url check-url trusted-publishing preview-features pip.python-version pip.python-platform
				pip.annotation-style pip.custom-compile-command pip.extra pip.no-extra pip.group pip.no-emit-package`),
			variables: []string{"*extra-build-variables.*", "*config-settings*"},
			drop:      append(proxies(), "*link-mode", "python-downloads", "*keyring-provider"),
			moves:     map[string]string{"cache-dir": "UV_CACHE_DIR"},
		},
		{
			home: ".config/pypoetry/config.toml", elsewhere: []string{"$POETRY_CONFIG_DIR/config.toml", "$XDG_CONFIG_HOME/pypoetry/config.toml"}, format: tomlFile, tool: poetry,
			keep:      []string{"repositories.*.url"},
			plain:     strings.Fields("virtualenvs.prompt installer.*-binary solver.*"),
			variables: []string{"installer.build-config-settings.*"},
			drop:      strings.Fields("http-basic.* pypi-token.* certificates.*.client-cert"),
			moves:     map[string]string{"cache-dir": "POETRY_CACHE_DIR", "virtualenvs.path": "POETRY_VIRTUALENVS_PATH"},
		},
		{
			home: ".cache/pypoetry/virtualenvs/envs.toml", format: tomlFile, tool: poetry, plain: []string{"*.minor", "*.patch"},
			elsewhere: []string{"$POETRY_VIRTUALENVS_PATH/envs.toml", "$POETRY_CACHE_DIR/virtualenvs/envs.toml", "$XDG_CACHE_HOME/pypoetry/virtualenvs/envs.toml"},
		},
		{
			home: ".condarc", elsewhere: []string{"$CONDARC"}, format: yamlFile, tool: toolOf("conda mamba micromamba", "environment.yml"), drop: proxies(),
			keep: strings.Fields("channels default-channels channel-alias custom-channels.* custom-multichannels.* ssl-verify"),
			plain: strings.Fields(`channel-priority *solver *list-channels mirrored-channels.* migrated-* *-packages track-features subdir subdirs repodata-fns
				safety-checks path-conflict env-prompt *-modifier remote-*`),
		},
	}
}

func nodeSettings() []settingsFile {
	npm := func(home string, format format, programs string, elsewhere ...string) settingsFile {
		return settingsFile{
			home: home, elsewhere: elsewhere, format: format, tool: toolOf(programs, "package.json"),
			keep: append(harmless.NpmFileKeys(), "registry", "@*:registry"), plain: harmless.NpmKeys(),
			drop:  strings.Fields("*proxy //* browser cert editor email *global*-dir global-folder lastupdatecheck local-address logs-dir prefix"),
			moves: map[string]string{"cache": "npm_config_cache", "store-dir": "npm_config_store_dir"},
		}
	}
	npmrc := npm(".npmrc", pairsFile, "npm npx pnpm yarn", "$NPM_CONFIG_USERCONFIG", "$npm_config_userconfig")
	npmrc.above = []string{"yarn.lock"}
	yarnrc := npm(".yarnrc", propertiesFile, "yarn")
	yarnrc.above, yarnrc.moves = npmrc.above, map[string]string{"cache-folder": "YARN_CACHE_FOLDER"}
	// Its keys are the same, in camel case.
	pnpm := npm(".config/pnpm/config.yaml", yamlFile, "pnpm", "$XDG_CONFIG_HOME/pnpm/config.yaml")
	pnpm.keep, pnpm.plain = append(withoutDashes(pnpm.keep), "registries.*"), withoutDashes(pnpm.plain)
	pnpm.drop, pnpm.moves = withoutDashes(pnpm.drop), map[string]string{"storedir": "pnpm_config_store_dir"}
	return []settingsFile{
		npmrc, npm(".config/pnpm/rc", pairsFile, "pnpm", "$XDG_CONFIG_HOME/pnpm/rc"), pnpm, yarnrc,
		{
			home: ".yarnrc.yml", format: yamlFile, tool: toolOf("yarn", "yarn.lock"), drop: strings.Fields("*proxy *httpscertfilepath lastupdatecheck telemetryinterval"),
			keep: strings.Fields("*npmregistryserver *httpscafilepath"),
			plain: strings.Fields(`nodelinker nm* node*type unsafehttpwhitelist default* npmminimalagegate compressionlevel approvedgitrepositories cachemigrationmode catalog*
				changeset* checksumbehavior *concurrency httpretry httptimeout immutablepatterns init* logfilters.* npmaudit* npmpreapprovedpackages
				*npmpublishaccess *npmpublishregistry
				packageextensions.* patchfolder pnp*mode pnpignorepatterns pnpshebang pnpzipbackend progressbarstyle supportedarchitectures.* taskpoolmode winlinktype`),
			moves: map[string]string{"globalfolder": "YARN_GLOBAL_FOLDER"}, above: []string{"yarn.lock", ".yarnrc.yml"},
		},
	}
}

func withoutDashes(keys []string) []string {
	return strings.Fields(strings.ReplaceAll(strings.Join(keys, " "), "-", ""))
}

func javaSettings() []settingsFile {
	maven, gradle := toolOf("mvn mvnw", "pom.xml"), toolOf("gradle gradlew", "build.gradle build.gradle.kts")
	return []settingsFile{
		{
			home: ".m2/settings.xml", format: xmlFile, tool: maven, drop: []string{"settings.servers.*", "settings.proxies.*"},
			keep:  strings.Fields("settings.mirrors.* *.profile.repositories.* *.profile.pluginrepositories.* *.properties.maven.compiler.*"),
			plain: strings.Fields("settings.plugingroups.* settings.activeprofiles.* *.profile.id *.profile.activation.* *.properties.project.*encoding *.properties.*version"),
			moves: map[string]string{"settings.localrepository": "maven.repo.local"},
		},
		{home: ".m2/toolchains.xml", format: xmlFile, tool: maven, keep: []string{"*.type", "*.provides.*", "*.jdkhome"}},
		{
			home: ".gradle/gradle.properties", elsewhere: []string{"$GRADLE_USER_HOME/gradle.properties"}, format: propertiesFile, tool: gradle, drop: proxies(),
			keep: strings.Fields("org.gradle.jvmargs org.gradle.java.* kotlin.daemon.jvmargs *repo*url *maven*url *mirror*url *nexus*url *artifactory*url"),
			plain: strings.Fields(`org.gradle.console org.gradle.*.mode org.gradle.logging.* org.gradle.*timeout org.gradle.priority org.gradle.welcome
				org.gradle.configuration-cache.* org.gradle.dependency.verification* kotlin.code.style kotlin.*.strategy systemprop.file.encoding`),
		},
		{home: ".gradle/init.gradle*", elsewhere: []string{"$GRADLE_USER_HOME/init.gradle*"}, format: scriptFile, tool: gradle},
		{home: ".gradle/init.d/*", elsewhere: []string{"$GRADLE_USER_HOME/init.d/*"}, format: scriptFile, tool: gradle},
	}
}

func goSettings() settingsFile {
	return settingsFile{
		home: ".config/go/env", elsewhere: []string{"$GOENV", "$XDG_CONFIG_HOME/go/env"}, format: pairsFile, tool: toolOf("go", "go.mod"),
		keep: strings.Fields("goproxy goflags cc cxx fc ar gccgo pkg-config cgo-*"),
		plain: strings.Fields(`goprivate gonoproxy gosumdb gonosumdb goinsecure govcs gotoolchain goexperiment godebug gofips140 gowork
			goos goarch goamd64 goarm* go386 gomips* goppc64 goriscv64 gowasm go111module`),
		drop:  []string{"gobin", "gotmpdir"},
		moves: map[string]string{"gopath": "GOPATH", "gomodcache": "GOMODCACHE", "gocache": "GOCACHE"},
	}
}

func cargoSettings(name string) settingsFile {
	return settingsFile{
		home: ".cargo/" + name, elsewhere: []string{"$CARGO_HOME/" + name}, format: tomlFile, tool: toolOf("cargo", "Cargo.toml"), above: []string{"Cargo.toml"}, addsUp: true,
		keep: strings.Fields("source.* patch.* paths registries.*.index profile.* build.target build.rustc build.rustdoc *.rustflags *.rustdocflags target.*.linker target.*.runner http.cainfo"),
		plain: strings.Fields(`alias.* registries.*.protocol registry.default term.* resolver.* cargo-new.vcs unstable.* target.*.rustc-* build.jobs build.warnings
			future-incompat-report.* cache.* http.ssl-version* http.user-agent net.ssh.known-hosts`),
		variables: []string{"env.*"},
		relative:  strings.Fields("patch.*.path paths source.*.directory source.*.local-registry http.cainfo"),
		drop:      strings.Fields("http.proxy* *credential-provider* credential-alias.* doc.browser install.root cargo-new.name cargo-new.email"),
	}
}
