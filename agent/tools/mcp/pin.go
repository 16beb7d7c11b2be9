package mcp

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"nullray/agent/app"
	"nullray/agent/internal/textdiff"
	"nullray/jail/audit"
	"nullray/profiles/setting"
)

// pinFile is apart for each project's servers, since their names are the project's to choose.
func (s *server) pinFile() setting.StateFile[*toolList] {
	name := s.Name + ".json"
	if s.Project {
		name = filepath.Join(setting.ProjectID(s.app.Workspace), name)
	}
	return setting.StateFile[*toolList]{Dirs: s.app.Settings().Dirs, Name: filepath.Join("agent/mcp", name), Version: 1}
}

// readPin and pin are called with s.mu held.
func (s *server) readPin() error {
	if s.pinRead {
		return nil
	}
	pinned, err := s.pinFile().Read()
	s.pinRead = err == nil
	if pinned != nil {
		s.pinned, s.tools = pinned, s.wrap(pinned)
	}
	return err
}

func (s *server) pin(list *toolList) error {
	if err := s.pinFile().Update(func(saved **toolList) error { *saved = list; return nil }); err != nil {
		return fmt.Errorf("its tools cannot be pinned: %w", err)
	}
	s.pinned, s.tools = list, s.wrap(list)
	return nil
}

// lists gives the pinned tools, and what the server has now if its tools or instructions are others.
func (s *server) lists() (pinned, changed *toolList) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.live == nil || s.live.equal(s.pinned) && s.live.instructions() == s.pinned.instructions() {
		return s.pinned, nil
	}
	return s.pinned, s.live
}

// checkPin fails while the server's tools are not the pinned ones. It asks the user once about each change.
func (s *server) checkPin(ctx context.Context) error {
	s.checking.Lock()
	defer s.checking.Unlock()
	pinned, changed := s.lists()
	// Instructions may name the day or the data, and the model gets only the pinned ones.
	if changed == nil || changed.equal(pinned) {
		return nil
	}
	refusal := fmt.Errorf("its tools have changed since they were pinned, so it is not used; the user can review that with /mcp accept %s", s.Name)
	s.mu.Lock()
	asked := changed.equal(s.declined)
	s.declined = changed
	s.mu.Unlock()
	if asked {
		return refusal
	} else if s.confirm(ctx, pinned, changed) == nil {
		return nil
	}
	s.notice("%v", refusal)
	s.app.Refused("mcp", s.Name, refusal.Error())
	return refusal
}

func (s *server) confirm(ctx context.Context, pinned, changed *toolList) error {
	answer, err := s.app.Ask(ctx, app.Question{
		Title:   "The tools of the MCP server " + s.Name + " have changed. Use them as they are now?",
		Diff:    s.diff(pinned, changed),
		Choices: app.YesOrNo("yes, pin these", "no"),
	})
	if err != nil || answer.Name != "y" {
		return errors.Join(errors.New("the change was not accepted"), err)
	}
	return s.accept(changed)
}

func (s *server) accept(changed *toolList) error {
	s.app.Audit.Record(audit.Event{Kind: audit.Tool, Outcome: audit.Allowed, Subject: "the changed tools of the MCP server " + s.Name, By: audit.ByUser})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.declined = nil
	return s.pin(changed)
}

func (s *server) diff(pinned, changed *toolList) string {
	describe := func(list *toolList) []byte {
		var text strings.Builder
		for _, tool := range list.Tools {
			fmt.Fprintf(&text, "%s: %s\n  %s\n", tool.Name, tool.Description, tool.Schema)
		}
		fmt.Fprintf(&text, "resources: %t\ninstructions: %s\n", list.Resources, list.instructions())
		return []byte(text.String())
	}
	return textdiff.Unified(s.Name, s.Name, describe(pinned), describe(changed))
}
