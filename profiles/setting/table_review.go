package setting

import (
	"errors"
	"path"
	"path/filepath"
	"strconv"
	"strings"
)

// ModeReview reads code and ends with a verdict.
const ModeReview = "review"

// HuntProfile is how a hunt goes about its work. The empty one is no hunt.
type HuntProfile string

// The profiles.
const (
	HuntAuto        HuntProfile = "auto"
	HuntBalanced    HuntProfile = "balanced"
	HuntExplore     HuntProfile = "explore"
	HuntOracle      HuntProfile = "oracle"
	HuntAdversarial HuntProfile = "adversarial"
)

// The settings of reviews and hunts.
var (
	Review = Switch(Entry{Flag: "review", Group: GroupReview,
		Help: "review the uncommitted changes of a Git or Fossil checkout, and exit"})
	Staged   = Switch(Entry{Flag: "staged", Group: GroupReview, Help: "review only what is staged"})
	Unstaged = Switch(Entry{Flag: "unstaged", Group: GroupReview, Help: "review only what is not staged"})
	Base     = Text(Entry{Flag: "base", Arg: "REF", Group: GroupReview,
		Help: "review all that has changed since the merge base with REF; or the commits A..B or A...B"})
	IncludeUntracked = Switch(Entry{Flag: "include-untracked", Group: GroupReview, Help: "review new files too, unless they are ignored"})
	Paths            = List(Entry{Flag: "paths", Arg: "A,B", Group: GroupReview,
		Help: "review or hunt only in these files, folders or globs; !PATH leaves one out"}, pathPattern)
	Shard = Define(Entry{Flag: "shard", Arg: "I/N", Group: GroupReview,
		Help: "take the Ith of N shares of the files, counting from 1"}, parseShare)
	FailOnFindings = Switch(Entry{Flag: "fail-on-findings", Group: GroupReview,
		Help: "exit 1 on findings, and 2 without a verdict"})
	FailOn = Choice(Entry{Flag: "fail-on", Arg: "SEVERITY", Group: GroupReview, Help: "--fail-on-findings, for those of this severity or graver"},
		Named("critical"), Named("major", "high"), Named("minor", "medium"), Named("trivial", "low"), Named("info"))
	Baseline   = Text(Entry{Flag: "baseline", Arg: "PATH", Group: GroupReview, Help: "an earlier report, whose findings fail no gate"})
	Dismissals = Text(Entry{Flag: "dismissals", Arg: "PATH", Group: GroupReview,
		Help: "findings that fail no gate: a fingerprint and a reason on each line (in a review: .nullray-dismissals)"})
	DryRun    = Switch(Entry{Flag: "dry-run", Group: GroupReview, Help: "print a hunt's ranking and what it would cost, and ask no model"})
	Fresh     = Switch(Entry{Flag: "fresh", Group: GroupReview, Help: "hunt without the verdicts of earlier hunts"})
	Fix       = Switch(Entry{Flag: "fix", Group: GroupReview, Help: "write a patch for a hunt's confirmed findings; see --patch-out"})
	HuntSetup = Text(Entry{Name: "NULLRAY_HUNT_SETUP", Arg: "COMMAND", Group: GroupReview,
		Help: "runs once in a hunt's copy, for every lead (default: the Go or Cargo build); 0 for none"})
	HuntTimeout = Duration(Entry{Name: "NULLRAY_HUNT_TIMEOUT", Default: "10m", Group: GroupReview,
		Help: "how long a hunt's set-up, or one of its commands, may take; 0 for no limit"})
	Hunt = Choice(Entry{Name: "NULLRAY_HUNT", Flag: "hunt", Arg: "PROFILE", Bare: string(HuntAuto), Group: GroupReview,
		Help: "hunt for vulnerabilities in a repository that may be hostile, and exit; the variable alone opens the REPL for that"},
		Named(HuntAuto, "1", "on", "true", "yes"), Named(HuntBalanced), Named(HuntExplore), Named(HuntOracle), Named(HuntAdversarial),
		Option[HuntProfile]{"", []string{"off", "0", "false", "no"}})
	HuntBudget = Size(Entry{Name: "NULLRAY_HUNT_BUDGET", Arg: "SIZE", Default: "1M", Group: GroupReview,
		Help: "how much source a hunt puts before the model; 0 for all of it"})
	ReviewParallel = Int(Entry{Name: "NULLRAY_REVIEW_PARALLEL", Arg: "N", Default: "4", Group: GroupReview,
		Help: "parts of a diff, or leads of a hunt, that are worked on at once"}, 1, 32)
)

// Hunting reports whether the run takes the workspace to be hostile.
func Hunting(settings *Settings) bool { return Hunt.In(settings) != "" }

func pathPattern(text string) (string, error) {
	var mark string
	for _, excluding := range []string{"!", ":!", ":^", ":(exclude)"} { // the last three are git's
		if rest, excludes := strings.CutPrefix(text, excluding); excludes {
			mark, text = "!", rest
		}
	}
	if !filepath.IsLocal(text) {
		return "", errors.New("use paths inside the workspace, relative to it")
	}
	return mark + path.Clean(text), nil
}

// Share is one of Count shares of a repository's files. The zero Share is all of them.
type Share struct{ Index, Count int }

func parseShare(text string) (Share, error) {
	first, second, _ := strings.Cut(text, "/")
	index, badIndex := strconv.Atoi(strings.TrimSpace(first))
	count, badCount := strconv.Atoi(strings.TrimSpace(second))
	if badIndex != nil || badCount != nil || index < 1 || index > count {
		return Share{}, errors.New("use I/N with I from 1 to N, such as 2/4")
	}
	return Share{index, count}, nil
}
