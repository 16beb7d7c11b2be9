package setting

import (
	"errors"
	"fmt"
	"hash/fnv"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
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
		Help: "review all that has changed since the merge base with REF"})
	IncludeUntracked = Switch(Entry{Flag: "include-untracked", Group: GroupReview, Help: "review new files too, unless they are ignored"})
	Paths            = List(Entry{Flag: "paths", Arg: "A,B", Group: GroupReview,
		Help: "review or hunt only in these files, folders or globs"}, pathPattern)
	Shard = Define(Entry{Flag: "shard", Arg: "I/N", Group: GroupReview,
		Help: "take the Ith of N shares of the files, counting from 1"}, parseShare)
	FailOnFindings = Switch(Entry{Flag: "fail-on-findings", Group: GroupReview,
		Help: "exit 1 on findings, and 2 without a verdict"})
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
	if text = path.Clean(text); !filepath.IsLocal(text) {
		return "", errors.New("use paths inside the workspace, relative to it")
	}
	return text, nil
}

// PathMatches reports whether one of --paths names the file or a folder above it.
func PathMatches(pattern, file string) bool {
	if pattern == "." || file == pattern || strings.HasPrefix(file, pattern+"/") {
		return true
	}
	if !strings.ContainsAny(pattern, "*?[") {
		return false
	}
	if !strings.Contains(pattern, "/") {
		pattern = "**/" + pattern
	}
	return doublestar.MatchUnvalidated(pattern, file) || doublestar.MatchUnvalidated(pattern+"/**", file)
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

// Holds goes by the path alone, so that machines agree without seeing each other's files.
func (s Share) Holds(file string) bool {
	if s.Count == 0 {
		return true
	}
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(file))
	// The low bits of FNV follow the low bits of the input.
	return int((hash.Sum64()>>16)%uint64(s.Count)) == s.Index-1
}

// SettleReview gives --review and --hunt what they imply, and refuses flags that would do nothing.
func SettleReview(s *Settings) error {
	given := func(flag string) bool {
		for _, e := range table {
			if e.Flag == flag {
				return s.Values[e.Key()].Source == Flag
			}
		}
		return false
	}
	job := ""
	switch {
	case Review.In(s) && Hunting(s) && given("hunt"):
		return errors.New("--review reads a diff and --hunt the whole tree; give one of them")
	case Review.In(s):
		job = "--review"
	case Hunting(s):
		job = "--hunt"
	}
	for _, flag := range [...]string{"samples", "architect", "patch-out", "image", "audio", "video", "media"} {
		if job != "" && given(flag) {
			return fmt.Errorf("--%s does not go with %s; leave it out", flag, job)
		}
	}
	if job != "" && given("mode") && Mode.In(s) != ModeReview {
		return fmt.Errorf("%s works in review mode alone; leave out --mode", job)
	}
	if job != "" {
		s.Offer(Mode.Key(), ModeReview, Flag)
	}
	if Review.In(s) || Hunting(s) && given("hunt") {
		s.Offer(Print.Key(), "1", Flag)
	}
	for _, rule := range [...]struct {
		flags, needs string
		met          bool
	}{
		{"staged unstaged base include-untracked", "--review", Review.In(s)},
		{"paths shard", "--review or --hunt", job != ""},
		{"fail-on-findings", "--review, --hunt or --print --mode review", ModeIn(s) == ModeReview && (Print.In(s) || len(s.Args) > 0)},
	} {
		for flag := range strings.FieldsSeq(rule.flags) {
			if !rule.met && given(flag) {
				return fmt.Errorf("--%s needs %s", flag, rule.needs)
			}
		}
	}
	if OutputFormat.In(s) == FormatSARIF && ModeIn(s) != ModeReview {
		return errors.New("--output-format sarif needs --review, --hunt or --mode review")
	}
	return nil
}

// WithFlags is a copy of the settings with a slash command's flags, which must be among allowed.
func (s *Settings) WithFlags(args []string, allowed ...*Entry) (*Settings, error) {
	parsed := &Settings{Values: map[string]Value{}}
	if err := parsed.parseFlags(args); err != nil {
		return nil, err
	}
	changed, err := s.With(Review.Entry, "")
	changed.Args = parsed.Args
	for _, e := range allowed {
		if parsed.Has(e) && err == nil {
			changed, err = changed.With(e, parsed.Var(e.Key()))
			delete(parsed.Values, e.Key())
		}
	}
	for _, e := range table {
		if parsed.Has(e) && err == nil {
			err = fmt.Errorf("--%s is not a flag of this command", e.Flag)
		}
	}
	return changed, err
}
