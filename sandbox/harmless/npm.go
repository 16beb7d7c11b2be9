package harmless

import (
	"regexp"
	"strings"
	"sync"
)

// NpmKeys are patterns for the settings of npm, pnpm and Yarn 1 whose values are no credentials and name no file to read.
// Their many switches need no entry.
func NpmKeys() []string {
	return strings.Fields(`
		access allow-directory allow-file allow-git allow-remote allow-scripts also audit-level auth-type before cache-max cache-min call color cpu depth
		diff-???-prefix diff-unified expect-result-count fetch-retr* fetch-timeout heading include include[]
		init?author?* init?license init?type init?version install-strategy libc location lockfile-version loglevel logs-max maxsockets message min-release-age*
		omit omit[] only os pack-destination preid replace-registry-host save-prefix sbom-* scope searchexclude searchlimit searchopts searchstaleness
		tag tag-version-prefix umask viewer which workspace workspace[]
		arch platform runtime target target-arch target-platform *-mirror *-binary-site *-binary-host disturl dist-url
		*-concurrency *hoist-pattern* catalog-mode *-built-dependencies* *-max-age link-workspace-packages lockfile-dir minimum-release-age* modules-dir node-linker node-version
		package-import-method peers-suffix-max-length publish-branch reporter resolution-mode save-workspace-protocol supported-architectures* trust-policy* use-node-version
		verify-deps-before-run virtual-store-dir*
		network-timeout version-git-message version-tag-prefix`)
}

// NpmFileKeys are those that may name a file which the tool reads or runs.
func NpmFileKeys() []string {
	return strings.Fields("ca ca[] cafile git init?module node-gyp node-options nodedir python script-shell shell global-pnpmfile pnpmfile yarn-offline-mirror yarn-path")
}

// SecretOptions finds those such as -Dhttp.proxyPassword=x or --token x in a value.
var SecretOptions = sync.OnceValue(func() *regexp.Regexp {
	const name, value = `[\w.-]*(key|pass|password|passwd|secret|token)`, `("[^"]*"|'[^']*'|[^\s"']*)`
	return regexp.MustCompile(`(?i)(` + name + `=|--` + name + ` +)` + value)
})
