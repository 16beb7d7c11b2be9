package caps

import (
	"testing"

	"pgregory.net/rapid"
)

func TestTheLineKeepsTheFloorAndLeavesRoom(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		free, floor := rapid.Int64Range(8, 1<<50).Draw(r, "free"), rapid.Int64Range(1, 1<<50).Draw(r, "floor")
		line := lineFor(free, floor)
		switch {
		case line >= free:
			r.Fatalf("the line at %d leaves no room", line)
		case free >= 2*floor && line < floor:
			r.Fatalf("the line at %d is below the floor", line)
		case free <= floor && line < free-free/8:
			r.Fatalf("the line at %d gives a full disk away", line)
		}
	})
}
