package sessions

import (
	"strings"
	"testing"

	"nullray/tests/scripted"
)

func TestRewindToBeforeACompaction(t *testing.T) {
	for _, flag := range []string{"--session=s", "--ephemeral"} {
		t.Run(flag, func(t *testing.T) {
			u := newUser(t)
			u.open(flag)
			for _, prompt := range []string{"one", "two", "three", "four"} {
				u.turn(prompt)
			}
			u.model.Queue(scripted.Say("notes"))
			u.Complete("/compact", "compacted the conversation")
			u.turn("five")
			u.Complete("/undo", `back to before "five"`, "y")
			if strings.Contains(u.Text(), "Notes on the earlier") {
				t.Error("the notes are shown as if the user had typed them")
			}
			u.Complete("/rewind 4", `back to before "four"`, "y")
			u.remembers("one", "two", "three")
		})
	}
}
