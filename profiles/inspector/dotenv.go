package inspector

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"nullray/profiles"
	"nullray/sandbox"
	"nullray/sandbox/dotenv"
	"nullray/sandbox/safefile"
)

// dotenvDepth reaches apps/web/.env, and packages/@scope/name/.env.
const dotenvDepth = 3

// findDotenvValues takes each name from .env.local or .env at the top, as loaders do.
// Failing that it takes it from the other dotenv files, if they agree.
func findDotenvValues(search profiles.DotenvSearch) (found []profiles.Secret, err error) {
	usual := readDotenv(search.Workspace, ".env", ".env.local")
	var others []profiles.Secret
	for _, name := range search.Names {
		values := named(usual, name)
		if len(values) > 0 {
			found = append(found, values[len(values)-1])
			continue
		}
		if others == nil {
			others = readDotenv(search.Workspace, dotenvFiles(search.Workspace)...)
		}
		values = named(others, name)
		for _, other := range values {
			if other.Value != values[0].Value {
				return nil, fmt.Errorf("%s differs between %s and %s; export the one that commands are to use", name, values[0].From, other.From)
			}
		}
		found = append(found, values[:min(len(values), 1)]...)
	}
	// Loaders differ in what they expand, and the host would get the text as it stands.
	if at := slices.IndexFunc(found, func(secret profiles.Secret) bool { return strings.Contains(secret.Value, "${") }); at >= 0 {
		return nil, fmt.Errorf("%s in %s refers to another variable; write its value out there, or export it", found[at].Name, found[at].From)
	}
	return found, nil
}

func named(all []profiles.Secret, name string) []profiles.Secret {
	return slices.DeleteFunc(slices.Clone(all), func(secret profiles.Secret) bool { return secret.Name != name })
}

// readDotenv follows no link, which a repository could point at another file's variable.
func readDotenv(workspace string, names ...string) (all []profiles.Secret) {
	for _, name := range names {
		file, err := safefile.OpenBeneath(workspace, name)
		if err != nil {
			continue
		}
		text, _ := safefile.ReadAll(file, dotenv.MaxSize)
		_ = file.Close()
		for entry := range dotenv.Entries(dotenv.InUTF8(text)) {
			secret := profiles.Secret{Value: entry.Value(), From: filepath.Join(workspace, name)}
			secret.Name = string(entry.Name)
			if secret.Value != "" && !strings.HasPrefix(secret.Value, sandbox.PlaceholderStart) {
				all = append(all, secret)
			}
		}
	}
	return all
}

func dotenvFiles(workspace string) (names []string) {
	_ = filepath.WalkDir(workspace, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == workspace {
			return nil //nolint:nilerr // what cannot be read has no value
		}
		name, _ := filepath.Rel(workspace, path)
		switch {
		case entry.IsDir() && (entry.Name()[0] == '.' || entry.Name() == "node_modules" || strings.Count(name, "/") >= dotenvDepth):
			return fs.SkipDir
		case dotenv.IsFile(entry.Name()) && sandbox.IsSecretFile(entry.Name()):
			names = append(names, name)
		}
		return nil
	})
	return names
}
