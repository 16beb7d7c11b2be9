package elevate

import (
	"path/filepath"
	"slices"
	"strings"

	"nullray/profiles"
)

// Like the lists of refuse.go, these know the usual programs and are not the boundary.
const (
	// A builder runs what it finds in its folder, or in one that it is given.
	builders = "make gmake ninja cmake meson just task rake gradle mvn ant cargo go npm npx pnpm yarn git composer bundle tox " +
		"ansible-playbook docker-compose terraform"
	// An installer runs the scripts of a package, or loads the file, that it is given.
	installers = "dpkg apt apt-get aptitude rpm dnf yum zypper pacman apk snap flatpak pip pipx uv gem insmod systemctl crontab"
)

// Exposure lists the parts of a command that the jail can write, and so may have
// turned into something other than what the user expects.
type Exposure struct {
	Code []string // what would run: the program, its interpreter, its script, a Makefile's folder
	Dir  bool
	Args []bool // by index
}

// Any reports whether anything is exposed.
func (e Exposure) Any() bool { return len(e.Code) > 0 || e.Dir || slices.Contains(e.Args, true) }

// Exposure judges every path that the command names.
func (w Writable) Exposure(c Command) Exposure {
	e := Exposure{Code: w.Code(c.Program), Dir: w.Touches(c.Dir)}
	// The command finds its own tools and their settings there.
	system := append(filepath.SplitList(systemPath), "/etc")
	if script, _ := c.script(); script != "" {
		system = append(system, script)
	}
	e.Code = append(e.Code, slices.DeleteFunc(system, func(path string) bool { return !w.Reaches(path) })...)

	name := family(c.Program)
	builds := among(builders, name) || name == "python" && slices.Contains(c.Args, "-m")
	if builds && e.Dir {
		e.Code = append(e.Code, c.Dir)
	}
	for _, arg := range c.Args {
		exposed := slices.DeleteFunc(operands([]string{arg}), func(path string) bool {
			return !filepath.IsAbs(path) && !startsAt(c.Dir, path) || !w.Touches(under(c.Dir, path))
		})
		e.Args = append(e.Args, len(exposed) > 0)
		if len(exposed) > 0 && (builds || among(installers, name) && strings.ContainsAny(arg, "/.")) {
			e.Code = append(e.Code, under(c.Dir, exposed[0]))
		}
	}
	return e
}

// firstTouched names a path of the command's that the jail can write, or gives "". A script's
// folder counts too, since the script may load its neighbours.
func (w Writable) firstTouched(c Command) string {
	e := w.Exposure(c)
	script, _ := c.script()
	if script == "" && profiles.Interpreters(c.Program) != nil {
		script = c.Program
	}
	at := slices.Index(e.Args, true)
	switch {
	case len(e.Code) > 0:
		return e.Code[0]
	case at >= 0:
		return c.Args[at]
	case e.Dir:
		return c.Dir
	case script != "" && w.Touches(filepath.Dir(script)):
		return filepath.Dir(script)
	}
	return ""
}
