package setup

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"nullray/profiles"
	"nullray/profiles/userfile"
	"nullray/sandbox"
	"nullray/sandbox/safefile"
)

// Read answers profiles.UserSetup, in the inspector.
func Read(question profiles.SetupQuestion) (setup profiles.Setup, err error) {
	u := &user{SetupQuestion: question}
	u.found = Collection{Home: question.Home, Import: u.readImport}
	for _, path := range question.Instructions {
		text, err := userfile.ReadText(path)
		if err != nil && !isAbsent(err) {
			u.found.Faultf("your instructions are not used: %v", err)
		}
		if strings.TrimSpace(text) != "" {
			u.found.Add(path, text)
			break
		}
	}
	for _, path := range question.Settings {
		if err := u.addDenials(path, filepath.Dir(path)); err != nil {
			return setup, errors.New(err.Error() + ", or give --no-adopt")
		}
	}
	for _, path := range question.ProjectSettings {
		if err := u.addDenials(path, filepath.Dir(filepath.Dir(path))); err != nil {
			return setup, err
		}
	}
	return profiles.Setup{Instructions: u.found.Documents, Denials: u.denials, Faults: u.found.Faults}, nil
}

type user struct {
	profiles.SetupQuestion
	found   Collection
	denials []profiles.ClaudeDenials
}

func (u *user) addDenials(path, base string) error {
	text, err := userfile.ReadText(path)
	if err != nil && !isAbsent(err) {
		u.found.Faultf("deny rules could not be read: %v", err)
	}
	rules, err := denyRules(path, text)
	if len(rules) > 0 {
		u.denials = append(u.denials, profiles.ClaudeDenials{Path: path, Base: base, Rules: rules})
	}
	return err
}

// readImport trusts the user's own file, which no command can change. A file that it imports,
// or a link on the way, may lie where one can.
func (u *user) readImport(path, importer string) (string, error) {
	actual, links, err := sandbox.Resolve(path)
	if err != nil || sandbox.IsFolder(actual) {
		return "", nil //nolint:nilerr // a word, not a file
	}
	realImporter := sandbox.RealPath(importer)
	isPlanted := func(link sandbox.Link) bool { return sandbox.Within(link.Path, u.Workspace) }
	switch {
	case !slices.Contains([]string{".md", ".mdc", ".markdown"}, strings.ToLower(filepath.Ext(actual))) || sandbox.IsSecret(actual):
		return "", errors.New("it may hold a secret; only Markdown files come from outside the project")
	case !slices.Contains(u.Instructions, importer) && !sandbox.Within(actual, filepath.Dir(realImporter)):
		return "", errors.New("an imported file imports only from its own folder; name it in " + u.found.Documents[0].Path)
	case slices.ContainsFunc(links, isPlanted) && !sandbox.Within(actual, u.Workspace):
		return "", errors.New("a link in the workspace leads out of it")
	}
	text, err := userfile.ReadText(actual)
	if errors.Is(err, fs.ErrPermission) {
		err = errors.New("it cannot be read, or lies outside your home folder")
	}
	return text, err
}

// isAbsent holds for the errors that say that there is no such file.
func isAbsent(err error) bool {
	return safefile.IsAbsent(err) || errors.Is(err, syscall.ENAMETOOLONG)
}
