package setting

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// These are the steps of Resolve. Each works on its copy of the settings.

// imply yields to what the user set as strongly, so that --auto --perms adaptive is adaptive.
func (s *Settings) imply(e *Entry, text string, source Source) {
	if e.Flag == "" {
		source = min(source, Environment) // the strongest way to set it
	}
	if s.Values[e.Key()].Source < source {
		s.offer(e.Key(), text, source)
	}
}

func (s *Settings) byFlag(e *Entry) bool { return s.Values[e.Key()].Source == Flag }

// needs refuses a flag that would do nothing without another.
func (s *Settings) needs(met bool, what string, flags ...*Entry) error {
	for _, e := range flags {
		if !met && s.byFlag(e) {
			return fmt.Errorf("--%s needs %s", e.Flag, what)
		}
	}
	return nil
}

func (s *Settings) reviewsOrHunts() bool { return Review.In(s) || Hunting(s) }

func (s *Settings) implyPlans() error {
	builds := s.Has(PlanIn.Entry)
	writes := s.Has(PlanOut.Entry)
	switch {
	case s.reviewsOrHunts() && (builds || writes || s.byFlag(Auto.Entry)):
		return errors.New("a review or a hunt changes nothing, so it takes no --auto, --plan-in or --plan-out")
	case builds && writes:
		return errors.New("--plan-in builds a plan and --plan-out writes one; use them in separate runs")
	case builds:
		s.imply(Print.Entry, "1", Flag)
		if ModeIn(s) == ModePlan || IsReadOnlyMode(ModeIn(s)) && !s.byFlag(Mode.Entry) {
			s.offer(Mode.Key(), ModeEdit, Flag)
		}
		if IsReadOnlyMode(Mode.In(s)) {
			return fmt.Errorf("--plan-in cannot build a plan in %s mode, which is read-only; leave the mode out", Mode.In(s))
		}
	case writes:
		s.imply(Mode.Entry, ModePlan, Flag)
		if Print.In(s) && Mode.In(s) != ModePlan {
			return fmt.Errorf("--plan-out needs plan mode, not %s; leave the mode out", Mode.In(s))
		}
	}
	return nil
}

func (s *Settings) implyAuto() {
	if !Auto.In(s) || s.reviewsOrHunts() {
		return
	}
	for _, implied := range AutoImplies(s) {
		s.imply(implied.Entry, implied.Value, s.Values[Auto.Key()].Source)
	}
}

// implySubagents fills in the mode that --samples and --architect stand for. Their
// variables never turn a read-only run into one that edits.
func (s *Settings) implySubagents() error {
	sampling := Samples.In(s) > 1
	sampleFlag := sampling && s.byFlag(Samples.Entry)
	architectFlag := Architect.In(s) && s.byFlag(Architect.Entry)
	mode := ModeIn(s)
	if (sampleFlag || architectFlag) && !s.Has(Mode.Entry) {
		mode = ModeEdit
	}
	if mode == ModeEdit && (sampleFlag || sampling && Print.In(s) && Subagents.In(s) > 0) {
		mode = ModePeak
	}
	switch {
	case sampleFlag && mode != ModePeak && (mode != ModeAsk || !Print.In(s)):
		return fmt.Errorf("--samples does not work in %s mode; leave the mode out", mode)
	case architectFlag && IsReadOnlyMode(mode):
		return fmt.Errorf("--architect builds its plan, which %s mode cannot; leave the mode out", mode)
	case mode == ModePeak && Samples.In(s) == 1:
		return fmt.Errorf("peak mode needs 2 to %d attempts; raise --samples, or use --mode edit", MaxCandidates)
	case Subagents.In(s) == 0 && (sampleFlag || architectFlag || mode == ModePeak || mode == ModeOrchestrate):
		return ErrNoSubagents
	case mode != ModeIn(s):
		s.offer(Mode.Key(), mode, Flag)
	}
	return nil
}

// implyReview gives --review and --hunt their mode, and refuses the flags of a review in another run.
func (s *Settings) implyReview() error {
	if s.reviewsOrHunts() || Inspect.In(s) {
		if err := s.checkReviewFlags(); err != nil {
			return err
		}
		s.offer(Mode.Key(), ModeReview, Flag)
	}
	if Review.In(s) || Hunting(s) && s.byFlag(Hunt.Entry) {
		s.offer(Print.Key(), "1", Flag)
	}
	givesVerdict := ModeIn(s) == ModeReview && (Print.In(s) || len(s.Args) > 0)
	listsFindings := slices.Contains([]Format{FormatSARIF, FormatGitHub, FormatGitLab}, OutputFormat.In(s))
	err := cmp.Or(
		s.needs(Review.In(s), "--review", Staged.Entry, Unstaged.Entry, Base.Entry, IncludeUntracked.Entry),
		s.needs(s.reviewsOrHunts(), "--review or --hunt", Paths.Entry, Shard.Entry),
		s.needs(givesVerdict, "--review, --hunt or --print --mode review", FailOnFindings.Entry, FailOn.Entry, Baseline.Entry, Dismissals.Entry),
		s.needs(Hunting(s) && !Review.In(s) && !Inspect.In(s), "--hunt", DryRun.Entry, Fresh.Entry, Fix.Entry),
		s.needs(!listsFindings, "--output-format text or json", DryRun.Entry),
		s.needs(!DryRun.In(s), "a real hunt, not --dry-run", FailOnFindings.Entry, FailOn.Entry, Fix.Entry),
		s.needs(Hunt.In(s) == HuntAuto || Hunt.In(s) == HuntOracle, "the profile auto or oracle, which prove what they find", Fix.Entry))
	if err == nil && listsFindings && ModeIn(s) != ModeReview {
		return fmt.Errorf("--output-format %s needs --review, --hunt or --mode review", OutputFormat.In(s))
	}
	return err
}

func (s *Settings) checkReviewFlags() error {
	job := "--hunt"
	if Review.In(s) {
		job = "--review"
	}
	if Inspect.In(s) && (Review.In(s) || !Hunting(s)) {
		return errors.New("inspect takes no --review or --hunt")
	}
	if Review.In(s) && Hunting(s) && s.byFlag(Hunt.Entry) {
		return errors.New("--review reads a diff and --hunt the whole tree; give one of them")
	}
	foreign := []*Entry{Samples.Entry, Architect.Entry, VerifyRequired.Entry}
	if !Fix.In(s) {
		foreign = append(foreign, PatchOut.Entry)
	}
	for _, media := range MediaFlags {
		foreign = append(foreign, media.Entry)
	}
	if at := slices.IndexFunc(foreign, s.byFlag); at >= 0 {
		return fmt.Errorf("--%s does not go with %s; leave it out", foreign[at].Flag, job)
	}
	if s.byFlag(Mode.Entry) && Mode.In(s) != ModeReview {
		return fmt.Errorf("%s works in review mode alone; leave out --mode", job)
	}
	return nil
}

// withdrawGrants takes back, for a hunt, what the user grants to projects of their own.
func (s *Settings) withdrawGrants() (notices []string) {
	for _, grant := range []*Entry{Hosts.Entry, Ops.Entry, ExtraRO.Entry, ExtraRW.Entry, SecretsAllow.Entry, SecretsUse.Entry, SecretsPlain.Entry, SandboxEnv.Entry} {
		if s.Has(grant) {
			notices = append(notices, grant.Name+" grants nothing in a hunt")
			delete(s.Values, grant.Key())
		}
	}
	s.offer(Net.Key(), string(NetOff), Flag)
	s.offer(Elevate.Key(), string(ElevateDeny), Flag)
	return notices
}
