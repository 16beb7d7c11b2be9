package inspector

import (
	"encoding/base64"
	"net/url"
	"strings"

	"gopkg.in/ini.v1"

	"nullray/profiles"
	"nullray/profiles/setting"
	"nullray/profiles/userfile"
)

// findLogins leaves out a file that it cannot read: no error may quote one.
func findLogins(files []profiles.LoginFile) (logins []profiles.Secret) {
	readers := map[string]func(text string) []profiles.Secret{".npmrc": npmLogins, "pip.conf": pipLogins, ".netrc": netrcLogins}
	for _, file := range files {
		text, _ := userfile.ReadText(file.Path)
		for _, login := range readers[file.Kind](text) {
			login.Name, login.From = file.Kind, file.Path
			if login.Host.Name != "" && login.Value != "" {
				logins = append(logins, login)
			}
		}
	}
	return logins
}

// loginAt has no host if the address names none.
func loginAt(address, user, value string) profiles.Secret {
	host, path, _ := strings.Cut(address, "/")
	login := profiles.Secret{User: user, Value: value, Path: strings.TrimSuffix("/"+path, "/")}
	login.Host, _ = setting.ParseHost(host)
	return login
}

func iniKeys(text string) (keys []*ini.Key) {
	options := ini.LoadOptions{KeyValueDelimiters: "=", AllowPythonMultilineValues: true, SkipUnrecognizableLines: true, SpaceBeforeInlineComment: true}
	file, err := ini.LoadSources(options, []byte(text))
	if err != nil {
		return nil
	}
	for _, section := range file.Sections() {
		keys = append(keys, section.Keys()...)
	}
	return keys
}

// npmLogins reads //host/path/:_authToken, :_auth, and :username with :_password.
func npmLogins(text string) (logins []profiles.Secret) {
	keys, users := iniKeys(text), map[string]string{}
	for _, key := range keys {
		if registry, found := strings.CutSuffix(key.Name(), ":username"); found {
			users[registry] = key.Value()
		}
	}
	for _, key := range keys {
		registry, field, _ := strings.Cut(key.Name(), ":_")
		address, isRegistry := strings.CutPrefix(registry, "//")
		decoded, _ := base64.StdEncoding.DecodeString(key.Value())
		switch {
		case !isRegistry:
		case field == "authToken":
			logins = append(logins, loginAt(address, "", key.Value()))
		case field == "auth":
			user, password, _ := strings.Cut(string(decoded), ":")
			logins = append(logins, loginAt(address, user, password))
		case field == "password":
			logins = append(logins, loginAt(address, users[registry], string(decoded)))
		}
	}
	return logins
}

// pipLogins reads the user and password in the URLs of indexes.
func pipLogins(text string) (logins []profiles.Secret) {
	for _, key := range iniKeys(text) {
		for word := range strings.FieldsSeq(key.Value()) {
			index, err := url.Parse(word)
			if err != nil || index.User == nil || index.Scheme != "https" {
				continue
			}
			if password, has := index.User.Password(); has {
				logins = append(logins, loginAt(index.Host, index.User.Username(), password))
			}
		}
	}
	return logins
}

// netrcLogins leaves out the default entry, which is for every host.
func netrcLogins(text string) (logins []profiles.Secret) {
	var words []string
	inMacro := false
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		inMacro = len(fields) > 0 && (inMacro || fields[0] == "macdef")
		if len(fields) > 0 && !inMacro && fields[0][0] != '#' {
			words = append(words, fields...)
		}
	}
	for i := 0; i+1 < len(words); i += 2 {
		value := strings.Trim(words[i+1], `"`)
		switch {
		case words[i] == "default":
			return logins // it comes last
		case words[i] == "machine":
			logins = append(logins, loginAt(value, "", ""))
		case len(logins) == 0:
		case words[i] == "login":
			logins[len(logins)-1].User = value
		case words[i] == "password":
			logins[len(logins)-1].Value = value
		}
	}
	return logins
}
