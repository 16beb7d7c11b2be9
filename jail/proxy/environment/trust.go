package environment

import (
	"bytes"
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pavlo-v-chernykh/keystore-go/v4"

	"nullray/sandbox/safefile"
)

const (
	maxBundle        = 16 << 20
	certificateBlock = "CERTIFICATE"
)

// systemBundles are where distributions keep the authorities that they trust.
var systemBundles = []string{
	"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
	"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/cert.pem",
}

// bundleVariables each name the authorities of some tools.
var bundleVariables = []string{
	"SSL_CERT_FILE", "NIX_SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "PIP_CERT", "NODE_EXTRA_CA_CERTS",
	"CARGO_HTTP_CAINFO", "AWS_CA_BUNDLE", "DENO_CERT", "npm_config_cafile", "YARN_HTTPS_CA_FILE_PATH",
}

// toolSettings may name authorities too, which the variables would otherwise put out of force.
var toolSettings = []string{
	"$HOME/.npmrc", "/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc", "$HOME/.config/pip/pip.conf", "$HOME/.pip/pip.conf", "/etc/pip.conf",
	"$GIT_CONFIG_SYSTEM", "/etc/gitconfig", "$HOME/.cargo/config.toml",
}

// Trust gives the variables that have a cell's tools trust the proxy's authority, beside the
// system's and those that inherited names. It writes the bundles into dir, which goes with the cell.
func Trust(authority []byte, dir string, inherited func(name string) string) (variables []string, err error) {
	certificates := append(trustedSoFar(inherited), &pem.Block{Type: certificateBlock, Bytes: authority})
	var bundle []byte
	for _, block := range certificates {
		bundle = append(bundle, pem.EncodeToMemory(block)...)
	}
	pemFile, javaFile := filepath.Join(dir, "authorities.pem"), filepath.Join(dir, "authorities.jks")
	store, err := javaStore(inherited("JAVA_HOME"), certificates)
	err = errors.Join(err, os.WriteFile(pemFile, bundle, 0o444), os.WriteFile(javaFile, store, 0o444))
	for _, name := range bundleVariables {
		variables = append(variables, name+"="+pemFile)
	}
	java := inherited("JAVA_TOOL_OPTIONS") + ` "-Djavax.net.ssl.trustStore=` + javaFile + `"`
	return append(variables, "JAVA_TOOL_OPTIONS="+java), err
}

// trustedSoFar copies certificates alone: the cell's server may be able to read a key that commands cannot.
func trustedSoFar(inherited func(name string) string) (certificates []*pem.Block) {
	for _, path := range bundlesInUse(inherited) {
		text, _ := safefile.Read(path, maxBundle)
		for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
			if block.Type == certificateBlock {
				certificates = append(certificates, block)
			}
		}
	}
	return certificates
}

func bundlesInUse(inherited func(name string) string) (paths []string) {
	if at := slices.IndexFunc(systemBundles, func(path string) bool { _, err := os.Stat(path); return err == nil }); at >= 0 {
		paths = append(paths, systemBundles[at])
	}
	for _, name := range bundleVariables {
		paths = append(paths, inherited(name))
	}
	for _, file := range toolSettings {
		text, _ := safefile.Read(os.Expand(file, inherited), maxBundle)
		for line := range strings.Lines(string(text)) {
			key, value, _ := strings.Cut(line, "=")
			if slices.Contains([]string{"cafile", "cert", "sslcainfo", "cainfo"}, strings.ToLower(strings.TrimSpace(key))) {
				paths = append(paths, strings.Trim(value, "\"' \t\r\n"))
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// javaStore adds to the JDK's own, if that is in the JKS format.
func javaStore(javaHome string, certificates []*pem.Block) ([]byte, error) {
	password := []byte("changeit") // Java's usual one, which only guards against damage
	store := keystore.New()
	own, _ := safefile.Read(filepath.Join(javaHome, "/lib/security/cacerts"), maxBundle)
	_ = store.Load(bytes.NewReader(own), password)
	for i, block := range certificates {
		entry := keystore.TrustedCertificateEntry{Certificate: keystore.Certificate{Type: "X.509", Content: block.Bytes}}
		if err := store.SetTrustedCertificateEntry(strconv.Itoa(i), entry); err != nil {
			return nil, err
		}
	}
	var file bytes.Buffer
	err := store.Store(&file, password)
	return file.Bytes(), err
}
