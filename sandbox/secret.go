package sandbox

import (
	"path/filepath"
	"slices"
	"strings"
)

// StandIn is what a hidden file reads as.
const StandIn = "# hidden by nullray: this file may hold a secret; name it in NULLRAY_SECRETS_ALLOW to read it\n"

// IsSecret reports whether a path in the workspace, given relative to it, names a
// secret file or lies in a secret folder. A .pem file also needs pem.HoldsPrivateKey,
// and a file that git tracks is no secret whatever its name.
func IsSecret(relative string) bool {
	dir, name := filepath.Split(relative)
	for part := range strings.SplitSeq(dir, "/") {
		if IsSecretFolder(part) && (!mayHoldSource(part) || !isSource(name)) {
			return true
		}
	}
	return IsSecretFile(name)
}

// IsSecretFolder reports whether a folder of this name holds secrets.
func IsSecretFolder(name string) bool {
	switch strings.ToLower(name) {
	case ".ssh", ".aws", ".gnupg", ".kube", "secrets", ".secrets":
		return true
	}
	return false
}

// mayHoldSource is for the secret folders whose name a package may have too.
func mayHoldSource(folder string) bool { return strings.HasSuffix(strings.ToLower(folder), "secrets") }

// isSource reports whether a file is source code, or compiled from it. Shell scripts, PHP
// and Terraform are left out, since people keep their keys in those.
func isSource(name string) bool {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".go", ".rs", ".py", ".pyi", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".vue", ".svelte", ".java", ".kt", ".scala",
		".c", ".h", ".cc", ".cpp", ".hpp", ".cs", ".fs", ".swift", ".m", ".rb", ".ex", ".erl", ".hs", ".ml", ".clj", ".dart", ".zig", ".lua", ".proto",
		".o", ".class", ".pyc", ".map":
		return true
	}
	return false
}

// SecretNames are the whole names of secret files, in lower case.
var SecretNames = []string{".env", ".npmrc", ".pypirc", ".netrc", ".pgpass", ".git-credentials", "credentials", "credentials.json", "service-account.json",
	"secret.json", "secret.yaml", "secret.yml", "secrets.json", "secrets.yaml", "secrets.yml", ".secrets"}

// IsSecretFile reports whether a file of this name is a secret.
func IsSecretFile(name string) bool {
	name = strings.ToLower(name)
	if slices.Contains(SecretNames, name) {
		return true
	}
	switch extension := filepath.Ext(name); extension {
	case ".key", ".p12", ".pfx", ".jks", ".keystore":
		return true
	case ".example", ".sample", ".template":
		return false
	default:
		return strings.HasPrefix(name, ".env.") || extension != ".pub" && isSSHKey(name, extension)
	}
}

// isSSHKey takes id_rsa, id_ed25519_sk and id_rsa.bak, but not source such as id_rsa.go.
func isSSHKey(name, extension string) bool {
	mayBeKey := strings.HasPrefix(name, "id_") && slices.Contains([]string{"", ".bak", ".old", ".ppk"}, extension)
	return mayBeKey && slices.ContainsFunc([]string{"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_xmss"}, func(kind string) bool { return strings.HasPrefix(name, kind) })
}
