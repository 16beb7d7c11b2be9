package setting

import (
	"fmt"
	"slices"
	"strings"
)

// Binding lets commands use a secret at one host, and never see it.
type Binding struct {
	// Name is a variable's, or one of LoginFiles for the login that such a file has for the host.
	Name string
	Host Host
}

// LoginFiles are the user's files from which a registry's login can be bound.
var LoginFiles = []string{".npmrc", "pip.conf", ".netrc"}

// ParseBinding reads NAME@HOST or NAME@HOST:PORT.
func ParseBinding(text string) (binding Binding, err error) {
	name, host, _ := strings.Cut(text, "@")
	binding.Name = strings.TrimSpace(name)
	if host == "" || !IsVariableName(binding.Name) && !binding.IsLogin() {
		return Binding{}, fmt.Errorf("use NAME@HOST or NAME@HOST:PORT, where NAME is a variable's name, or one of %s", strings.Join(LoginFiles, ", "))
	}
	binding.Host, err = ParseHost(host)
	if err == nil && strings.Contains(binding.Host.Name, "/") {
		err = fmt.Errorf("%s is a range; a secret is bound to a name or one address", binding.Host)
	}
	return binding, err
}

// IsLogin reports whether the secret is a file's login rather than a variable's value.
func (b Binding) IsLogin() bool { return slices.Contains(LoginFiles, b.Name) }

func (b Binding) String() string { return b.Name + "@" + b.Host.String() }

// IsVariableName reports whether a shell would take it for one.
func IsVariableName(name string) bool {
	return name != "" && name[0] > '9' && strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789_") == ""
}
