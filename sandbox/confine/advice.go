package confine

import (
	"cmp"
	"strings"
)

// Advise checks the remedy in a note. From the clause that names a setting which is
// overruled in this run, it says so instead.
func (c *Cell) Advise(note string) string {
	const prefix, nameCharacters = "NULLRAY_", "ABCDEFGHIJKLMNOPQRSTUVWXYZ_"
	before := ""
	for rest := range strings.SplitSeq(note, prefix) {
		name := prefix + strings.TrimSuffix(rest, strings.TrimLeft(rest, nameCharacters))
		if why := c.overruled(name); why != "" {
			clause := max(strings.LastIndex(before, "; "), strings.LastIndex(before, ", "))
			if clause < 0 {
				return note + "; " + why
			}
			return before[:clause] + "; " + why
		}
		before += rest + prefix
	}
	return note
}

// overruled says why the user cannot just set a setting, or gives "".
func (c *Cell) overruled(name string) string {
	permitted, isLimited := c.Policy.Permitted[name]
	switch {
	case c.Policy.Offline && name == "NULLRAY_SANDBOX_HOSTS":
		return "no grant opens it while NULLRAY_SANDBOX_NET is off"
	case isLimited:
		return "the administrator's policy limits " + name + " to: " + cmp.Or(strings.Join(permitted, ", "), "nothing")
	}
	return ""
}
