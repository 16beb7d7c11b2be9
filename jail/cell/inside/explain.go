package inside

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nullray/jail/cell"
	"nullray/jail/cell/signs"
	"nullray/sandbox"
	"nullray/sandbox/confine"
	"nullray/sandbox/denied"
	"nullray/sandbox/dotenv"
	"nullray/sandbox/guard"
	"nullray/sandbox/public"
	"nullray/sandbox/safefile"
)

const maxNotes = 4

// explainDenials gives a note only where the jail is the cause, as far as it can check.
func explainDenials(jail *confine.Cell, ending cell.Ending) (notes []string) {
	if jail.Method == sandbox.Unconfined {
		return nil
	}
	add := func(note string) {
		note = jail.Advise(note)
		if note != "" && len(notes) < maxNotes && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	output := ending.Output
	// A shell says "permission denied" for a program as for a redirection. Its status tells them apart.
	const cannotRun = 126
	attempt := sandbox.Write
	if ending.Status == cannotRun {
		attempt = sandbox.Read
	}
	listsIgnored := signs.AnyIn(output, signs.Ignored)
	var failure string // the last line that told of one
	for line := range strings.Lines(output) {
		lower := strings.ToLower(line)
		if strings.Contains(lower, "failed to") {
			failure = line
		}
		var ignored *guard.Rule
		if listsIgnored {
			ignored = jail.Guards().Hiding(guard.Object{Path: filepath.Join(jail.Policy.Workspace, strings.TrimSpace(line))})
		}
		switch {
		case ignored != nil && ignored.IsDenied():
			add(denied.Explain(ignored.Path, ignored.Denial))
		case ignored != nil:
			add(strings.TrimSpace(line) + " is a secret, and git add -f would store its stand-in and not its content; NULLRAY_SECRETS_ALLOW opens it")
		case explainTool(jail, line) != "":
			add(explainTool(jail, line))
		case strings.Contains(lower, signs.NoRepository) && jail.Policy.NoGit != "":
			add(jail.Policy.NoGit)
		case strings.Contains(lower, signs.NoRepository) && slices.Contains(jail.Policy.UserVariables, "GIT_DIR") && jail.Getenv("GIT_DIR") == "":
			add(explainVariable(jail, "GIT_DIR"))
		case ending.Status != 0 && asksForLogin(lower):
			add(explainLogin(&jail.Policy, output))
		case signs.AnyIn(lower, signs.Comment) && hidesDotenv(jail):
			add("a hidden .env begins with a comment, which $(cat .env) passes on as words; filter it with grep -v '^#', or have the user name the file in NULLRAY_SECRETS_ALLOW")
		case signs.AnyIn(lower, signs.Root):
			add("nothing gains privileges in the jail; root is had only through the run_elevated tool, as NULLRAY_ELEVATE allows")
		case signs.AnyIn(lower, signs.Network):
			add("the jail reaches no network directly; NULLRAY_SANDBOX_HOSTS grants hosts through its proxy")
		case signs.AnyIn(lower, signs.IPC) && jail.Method != sandbox.Namespaces:
			add("message queues and System V IPC, which PostgreSQL needs, are shut in a jail without namespaces; start the server outside, and grant it with NULLRAY_SANDBOX_HOSTS=localhost:PORT")
		case signs.AnyIn(lower, signs.Signal) && strings.Contains(lower, "not permitted") && slices.ContainsFunc(confine.NumbersIn(line), jail.RunsOutside):
			add("that process runs outside the jail, so it cannot be signalled; no setting grants that, so ask the user")
		case signs.AnyIn(lower, signs.Write) && !signs.AnyIn(lower, signs.Run):
			if strings.Contains(lower, "(os error ") && len(pathsIn(jail, line)) == 0 {
				line = failure // Rust's programs give the cause on a line of its own
			}
			for _, path := range pathsIn(jail, line) {
				if isLikelyPath(path, lower) {
					add(cmp.Or(explainLink(jail, path), explainPath(jail, sandbox.RealPath(path), attempt)))
				}
			}
		case signs.AnyIn(lower, signs.Read) || signs.AnyIn(lower, signs.Run):
			for _, path := range pathsIn(jail, line) {
				add(explainMissing(jail, sandbox.RealPath(path)))
			}
		}
	}
	for _, path := range refusedSockets(jail, ending) {
		add(explainSocket(path))
	}
	// An editor such as sed -i names only its temporary file.
	if len(notes) == 0 && jail.Method == sandbox.Namespaces && strings.Contains(output, "resource busy") {
		add("the jail keeps secret files and git's config and hooks from being replaced; NULLRAY_SECRETS_ALLOW opens a secret")
	}
	if len(notes) == 0 && ending.Status != 0 {
		add(explainUncreated(jail, output))
	}
	// A bare name, as in "cannot create notes", cannot be told from the other words.
	if len(notes) == 0 && attempt == sandbox.Write && strings.Contains(strings.ToLower(output), "permission denied") {
		add(explainSplit(jail, jail.Policy.Workspace))
	}
	for _, name := range missedVariables(jail.Policy.UserVariables, ending) {
		add(explainVariable(jail, name))
	}
	return notes
}

// explainUncreated is for a failure that names a path, on its line or the next, and no cause.
func explainUncreated(jail *confine.Cell, output string) string {
	lines := strings.Split(output, "\n")
	at := slices.IndexFunc(lines, func(line string) bool { return signs.AnyIn(strings.ToLower(line), signs.Create) })
	if at < 0 {
		return ""
	}
	for _, path := range pathsIn(jail, strings.Join(lines[at:min(at+2, len(lines))], " ")) {
		if isMissing(path) && !jail.Policy.Writable(sandbox.RealPath(path)) {
			return explainPath(jail, sandbox.RealPath(path), sandbox.Write)
		}
	}
	return ""
}

func isHiddenSecret(jail *confine.Cell, path string) bool {
	rule := jail.Guards().Hiding(guard.Object{Path: path})
	return rule != nil && rule.Secret && !jail.Policy.Writable(path) && !sandbox.Within(path, jail.Policy.Workspace)
}

func hidesDotenv(jail *confine.Cell) bool {
	return slices.ContainsFunc(jail.Guards().Rules, func(rule *guard.Rule) bool {
		return rule.Kind == guard.Hidden && dotenv.IsFile(filepath.Base(rule.Path))
	})
}

// isLikelyPath tells a file from a word such as the route in "permission denied for /admin".
func isLikelyPath(path, lowerLine string) bool {
	top, _, _ := strings.Cut(path[1:], "/")
	return !isMissing("/"+top) || signs.AnyIn(lowerLine, []string{"creat", "mkdir", "touch", "read-only"})
}

func isMissing(path string) bool {
	_, err := os.Lstat(path)
	return safefile.IsAbsent(err)
}

// explainMissing is for a path that a command did not find. If the user has none either, the jail is not the cause.
func explainMissing(jail *confine.Cell, path string) string {
	if jail.IsOnlyOnHost(path) {
		return path + " lies in a temporary folder of the host's, and the jail has its own; NULLRAY_SANDBOX_EXTRA_RO lets commands read a path"
	}
	if isMissing(path) {
		return ""
	}
	return explainPath(jail, path, sandbox.Read)
}

// pathsIn picks the words of an error message that may be paths, less the program's name.
func pathsIn(jail *confine.Cell, line string) (paths []string) {
	const breaks, whole = " \t\r\n:'\"`‘’(),", "\x00"
	// The workspace's own path may hold such breaks.
	workspace := jail.Policy.Workspace
	words := strings.FieldsFunc(strings.ReplaceAll(line, workspace, whole), func(r rune) bool { return strings.ContainsRune(breaks, r) })
	for _, word := range words[min(1, len(words)):] {
		word = strings.ReplaceAll(word, whole, workspace)
		if rest, starts := strings.CutPrefix(workspace, word); starts && strings.IndexAny(rest, breaks) == 0 {
			continue // the command left it unquoted
		}
		if isSourcePlace(word, line) {
			continue
		}
		path := word
		if rest, ok := strings.CutPrefix(word, jail.Getenv("HOME")+"/"); ok && jail.Policy.UserHome != "" {
			path = filepath.Join(jail.Policy.UserHome, rest)
		} else if !filepath.IsAbs(word) {
			path = filepath.Join(workspace, word)
		}
		if sandbox.Exists(path) || strings.ContainsAny(word, "/.") && !strings.HasPrefix(word, "//") {
			paths = append(paths, path)
		}
	}
	return paths
}

// isSourcePlace finds the file in a frame such as "in /usr/lib/ruby/fileutils.rb:243".
func isSourcePlace(word, line string) bool {
	_, after, found := strings.Cut(line, word+":")
	return found && after != "" && after[0] >= '0' && after[0] <= '9'
}

// explainLink covers a symlink that is itself guarded: no grant of its target would help.
func explainLink(jail *confine.Cell, path string) string {
	link := filepath.Join(sandbox.RealPath(filepath.Dir(path)), filepath.Base(path))
	if jail.Policy.Writable(sandbox.RealPath(path)) || !jail.Policy.Writable(link) {
		return ""
	}
	return jail.Guards().Explain(link)
}

// explainPath says why the jail refuses this access to a path, or "" if it does not.
func explainPath(jail *confine.Cell, path string, access sandbox.Access) string {
	policy := &jail.Policy
	denial := denied.Rules(policy.Unreadable).Match(path)
	switch {
	case jail.Method == sandbox.Unconfined || path == "" || jail.Provides(path):
		return ""
	case denial != "" && isMissing(path):
		return denied.Explain("a path that was named", denial) // in a command's output it may be cut, or count from another folder
	case denial != "":
		return denied.Explain(path, denial)
	case !policy.Allows(path, sandbox.Read) && isShutForGood(policy, path):
		return explainShut(policy, path)
	case access == sandbox.Write && isMissing(path) && grantedBeside(policy, path) != "":
		return grantedBeside(policy, path) + " is granted alone, so it can be changed in place, but not replaced by way of a new file as sed -i does; " +
			"for that, or a new file beside it, " + folderRemedy(policy, filepath.Dir(path))
	case !policy.Allows(path, sandbox.Read):
		return explainUngranted(jail, path)
	case public.IsOnly(policy, path) && public.IsClosed(path, "/"):
		return path + " is not for all users, so root cannot read it in the jail either; NULLRAY_SANDBOX_EXTRA_RO opens it"
	case isHiddenSecret(jail, path):
		return jail.Guards().Explain(path)
	case access == sandbox.Read:
		return ""
	case isReadOnlyMode(policy) && sandbox.Within(path, policy.Workspace):
		return "the workspace is read-only in this mode; --mode edit, with a gate above 0, opens it"
	case !policy.Writable(path) && isInstalled(policy, path):
		return path + " is read-only in the jail; install into the project instead, since with NULLRAY_SANDBOX_EXTRA_RW commands could change programs that run outside"
	case !policy.Writable(path) && isReadOnlyMode(policy):
		return path + " is read-only in this mode, whatever is granted; " + editRemedy(policy, path)
	case !policy.Writable(path):
		return path + " is read-only in the jail; NULLRAY_SANDBOX_EXTRA_RW lets commands change a path"
	}
	return cmp.Or(jail.Guards().Explain(path), explainSplit(jail, path))
}

// explainSplit covers a folder that holds a shut path, and the entries of one.
func explainSplit(jail *confine.Cell, path string) string {
	split := jail.SplitFolders()
	if !slices.Contains(split, path) {
		path = filepath.Dir(path)
	}
	if !slices.Contains(split, path) {
		return ""
	}
	return path + " holds a path that is shut, so a jail without namespaces cannot add, replace or remove its entries; " +
		"change files in place, or have the user make the new one and start nullray again"
}
