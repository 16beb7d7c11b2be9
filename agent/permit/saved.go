package permit

import (
	"fmt"
	"slices"

	"nullray/profiles/setting"
)

// Saved holds the rules that the user gave at prompts and by slash command. They
// lie outside the workspace, so they need no trust.
type Saved struct {
	file setting.StateFile[savedRules]
}

type savedRules struct {
	Allow    []string `json:"allow"`
	Deny     []string `json:"deny"`
	Confined bool     `json:"confined,omitempty"`
}

// SavedFor is a workspace's saved rules.
func SavedFor(dirs setting.Dirs, workspace string) Saved {
	return Saved{setting.StateFile[savedRules]{Dirs: dirs, Name: setting.SavedRulesName(workspace), Version: 1}}
}

// Load reads the rules.
func (s Saved) Load() (Rules, error) {
	saved, err := s.file.Read()
	if err != nil {
		return Rules{}, err
	}
	return s.parse(saved)
}

func (s Saved) parse(saved savedRules) (rules Rules, err error) {
	rules.Confined = saved.Confined
	rules.Allow, err = ParseRules(saved.Allow, false)
	if err == nil {
		rules.Deny, err = ParseRules(saved.Deny, true)
	}
	if err != nil {
		return rules, fmt.Errorf("%s: %w", s.file.Path(), err)
	}
	for i := range rules.Allow {
		rules.Allow[i].saved = true
	}
	return rules, nil
}

// Update changes the rules, and gives them as they then are.
func (s Saved) Update(change func(*Rules)) (rules Rules, err error) {
	err = s.file.Update(func(saved *savedRules) (err error) {
		rules, err = s.parse(*saved)
		if err == nil {
			change(&rules)
			*saved = savedRules{Texts(rules.Allow), Texts(rules.Deny), rules.Confined}
			rules, err = s.parse(*saved)
		}
		return err
	})
	return rules, err
}

// Texts gives the rules as they were written, each once.
func Texts(rules []Rule) (texts []string) {
	for _, rule := range rules {
		if !slices.Contains(texts, rule.text) {
			texts = append(texts, rule.text)
		}
	}
	return texts
}
