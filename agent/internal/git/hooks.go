package git

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"nullray/jail/cell"
	"nullray/sandbox"
	"nullray/sandbox/inertgit"
)

// Hooks are those that the user's own git would run.
type Hooks struct {
	Dir   string
	Names []string
	// Unreachable is a hook, or their folder, that lies where the cell cannot look. git would pass over it in silence.
	Unreachable string
}

// findHooks prints the hooks that can run. It fails with the name of a link or folder that leads out of sight.
const findHooks = `dir=$1 outside=$2; shift 2
if [ ! -e "$dir" ] && { [ -L "$dir" ] || [ "$outside" = true ]; }; then printf %s "$dir"; exit 1; fi
for name; do
	if [ -L "$dir/$name" ] && [ ! -e "$dir/$name" ]; then printf '\n%s' "$dir/$name"; exit 1; fi
	if [ -f "$dir/$name" ] && [ -x "$dir/$name" ]; then
		if ! true <"$dir/$name"; then printf '\n%s' "$dir/$name"; exit 1; fi
		echo "$name"
	fi
done`

// Hooks finds those for the named events in the work tree at top. A core.hooksPath in an include that a cell cannot read reaches it as nullray.hookspath.
func (r Repo) Hooks(ctx context.Context, top string, events ...string) (hooks Hooks, err error) {
	files := r.With("GIT_CONFIG_COUNT=0")
	for _, key := range [...]string{"core.hookspath", "nullray.hookspath"} {
		hooks.Dir, err = files.Line(ctx, "config", "--type=path", "--get", key)
		if Status(err) != 1 {
			break
		}
	}
	if Status(err) == 1 { // neither is set
		hooks.Dir, err = files.Line(ctx, "rev-parse", "--path-format=absolute", "--git-path", "hooks")
		top = "/" // wherever git's own folder lies, the cell sees it
	}
	if err != nil {
		return hooks, err
	}
	if !filepath.IsAbs(hooks.Dir) {
		hooks.Dir = filepath.Join(top, hooks.Dir)
	}
	outside := !sandbox.Within(hooks.Dir, top)
	var found strings.Builder
	argv := slices.Concat([]string{"sh", "-c", findHooks, "sh", hooks.Dir, fmt.Sprint(outside)}, events)
	result, err := r.cell.Capture(ctx, cell.Command{Argv: argv, Dir: r.dir}, nil, &found, io.Discard)
	if err != nil {
		return hooks, err
	}
	if result.Status != 0 {
		hooks.Unreachable = cmp.Or(found.String()[strings.LastIndexByte(found.String(), '\n')+1:], hooks.Dir)
		return hooks, nil
	}
	configured, _ := files.Output(ctx, "config", "--get-regexp", `^hook\..*\.event$`)
	hooks.Names = slices.DeleteFunc(slices.Clone(events), func(event string) bool {
		return !slices.Contains(strings.Fields(found.String()), event) && !strings.Contains(configured, ".event "+event+"\n")
	})
	return hooks, nil
}

// Running gives a Repo whose git runs the hooks, and copies to said what they print.
func (r Repo) Running(hooks Hooks, said io.Writer) Repo {
	r.env = inertgit.WithHooks(hooks.Dir)
	r.said = said
	return r
}
