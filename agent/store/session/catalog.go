package session

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"nullray/agent/internal/phrase"
	"nullray/agent/internal/shorten"
	"nullray/agent/model"
	"nullray/sandbox/safetext"
)

// Summary is a session's line in a list. It is cached beside the transcript, and made
// again whenever the transcript's size is not the one that it was made from.
type Summary struct {
	Version   int       `json:"version"`
	Name      string    `json:"-"`
	Updated   time.Time `json:"-"`
	Created   time.Time `json:"created"`
	Workspace string    `json:"workspace"`
	Model     string    `json:"model"`
	Title     string    `json:"title"`
	Messages  int       `json:"messages"`
	Bytes     int64     `json:"bytes"`
}

func summarise(t Transcript, size int64) Summary {
	s := Summary{Version: version, Created: t.Created, Workspace: t.Workspace, Messages: model.Count(t.Messages), Bytes: size}
	if places := Standing(t.Turns); len(places) > 0 {
		s.Title = t.Turns[places[0]].Prompt
	}
	for _, message := range slices.Backward(t.Messages) {
		s.Model = message.Origin
		if s.Model != "" {
			break
		}
	}
	return s
}

func (s Store) saveSummary(name string, summary Summary) {
	if data, err := json.Marshal(summary); err == nil {
		_ = os.WriteFile(s.path(name, metaSuffix), append(data, '\n'), 0o600)
	}
}

// List gives the saved sessions, newest first. One that cannot be read says why in its title.
func (s Store) List() (all []Summary) {
	for _, name := range s.Names() {
		path, info, err := s.locate(name)
		if err != nil {
			continue
		}
		var summary Summary
		cached, _ := os.ReadFile(s.path(name, metaSuffix))
		if json.Unmarshal(cached, &summary) != nil || summary.Version != version || summary.Bytes != info.Size() {
			t, err := readFile(path)
			summary = summarise(t, info.Size())
			if err != nil {
				summary.Title = "cannot be read: " + strings.TrimPrefix(err.Error(), path+": ")
			}
		}
		summary.Name, summary.Updated = name, info.ModTime()
		all = append(all, summary)
	}
	slices.SortStableFunc(all, func(a, b Summary) int { return b.Updated.Compare(a.Updated) })
	return all
}

// Search gives the sessions that hold text, in any letter case, each with the first
// such line as its title.
func (s Store) Search(text string) (found []Summary) {
	text = strings.ToLower(text)
	for _, summary := range s.List() {
		t, _ := s.archive(summary.Name)
		if line, ok := firstMention(t.said, text); ok {
			summary.Title = line
		} else if !strings.Contains(strings.ToLower(summary.Name), text) {
			continue
		}
		found = append(found, summary)
	}
	return found
}

func firstMention(messages []model.Message, lowered string) (string, bool) {
	const lead = 20
	for _, message := range messages {
		text := message.Content
		for _, call := range message.ToolCalls {
			text += "\n" + call.Arguments
		}
		if !strings.Contains(strings.ToLower(text), lowered) {
			continue
		}
		// Lowering can change a text's length, so the place is sought in the text itself.
		around, err := regexp.Compile(fmt.Sprintf("(?i).{0,%d}%s.*", lead, regexp.QuoteMeta(lowered)))
		if err == nil {
			text = around.FindString(text)
		}
		return headline(text), true
	}
	return "", false
}

// table lays summaries out, with a star at the current session.
func table(summaries []Summary, current string) string {
	var rows strings.Builder
	for _, s := range summaries {
		if s.Name == current {
			s.Name += " *"
		}
		fmt.Fprintf(&rows, "%s\t%s\t%s\t%s\n", s.Name, s.Updated.Format("2006-01-02 15:04"), phrase.Count(s.Messages, "message"), safetext.Line(s.Title))
	}
	return phrase.Table(rows.String())
}

func headline(text string) string { return shorten.Line(text, 70) }
