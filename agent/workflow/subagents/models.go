package subagents

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"nullray/profiles/setting"
	"nullray/profiles/userfile"
	"nullray/profiles/userfile/strictjson"
)

// models is models.json. Each name is an alias, MODEL or PROVIDER/MODEL.
type models struct {
	Default string            `json:"default"`
	Aliases map[string]string `json:"aliases"`
	// Approved, if not empty, are the only models that subagents may be given.
	Approved []string `json:"approved"`
	// Lock makes the roles' models final: a task's own choice is ignored.
	Lock  bool              `json:"lock"`
	Roles map[string]string `json:"roles"`
}

func loadModels(dirs setting.Dirs) (models, error) {
	if dirs.Config == "" {
		return models{}, nil
	}
	path := filepath.Join(dirs.Config, "models.json")
	text, err := userfile.ReadText(path)
	if errors.Is(err, fs.ErrPermission) {
		return models{}, fmt.Errorf("%w; if it was saved since nullray started, start nullray again", err)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return models{}, err
	}
	return parseModels(path, text)
}

func parseModels(path, text string) (models, error) {
	m, err := strictjson.Decode[models](path, text)
	if err != nil {
		return m, err
	}
	aliases, roles := map[string]string{}, map[string]string{}
	for alias, name := range m.Aliases {
		aliases[fold(alias)] = strings.TrimSpace(name)
	}
	for key, name := range m.Roles {
		r, err := findRole(key)
		if err != nil {
			return m, strictjson.LineError(path, text, key, err)
		}
		roles[r.name] = name
	}
	m.Aliases, m.Roles = aliases, roles
	for _, name := range append(slices.Sorted(maps.Values(roles)), m.Default) {
		if model := m.resolve(name); model != "" && len(m.Approved) > 0 && !m.lists(m.Approved, model) {
			return m, strictjson.LineError(path, text, name, fmt.Errorf("%s is not among the approved models; add it there", model))
		}
	}
	return m, nil
}

func fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

func (m models) resolve(name string) string {
	return cmp.Or(m.Aliases[fold(name)], strings.TrimSpace(name))
}

func (m models) lists(names []string, model string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return m.resolve(name) == model })
}

// choose gives a subagent's model; empty is its parent's. A task can ask only for
// one that the user has named, since a model's name also says who gets the code.
func (m models) choose(r role, wanted string) (string, error) {
	wanted = m.resolve(wanted)
	if wanted == "" || m.Lock {
		return m.resolve(cmp.Or(strings.TrimSpace(m.Roles[r.name]), m.Default)), nil
	}
	offered := m.Approved
	if len(offered) == 0 {
		offered = slices.Concat(slices.Sorted(maps.Keys(m.Aliases)), slices.Sorted(maps.Values(m.Roles)), strings.Fields(m.Default))
	}
	if !m.lists(offered, wanted) {
		return "", fmt.Errorf("models.json does not offer the model %s (it has: %s); leave the model out", wanted, cmp.Or(strings.Join(offered, ", "), "none"))
	}
	return wanted, nil
}

func (c *Coordinator) modelFor(r role, wanted string) (string, error) {
	m, err := loadModels(c.app.Settings().Dirs)
	if err != nil {
		return "", err
	}
	return m.choose(r, wanted)
}

// ReviewModel is the model that models.json gives the review role by name, or else empty.
func ReviewModel(dirs setting.Dirs) (string, error) {
	m, err := loadModels(dirs)
	return m.resolve(m.Roles["review"]), err
}
