package setting

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func drawSettings(t *rapid.T) (*Settings, []string) {
	flags := rapid.SliceOfN(rapid.SampledFrom(strings.Fields(`--print --ask --mode=ask --mode=plan --mode=review --mode=edit --mode=peak
		--gate=0 --gate=3 --auto --perms=ask --plan-in=p --plan-out=p --samples=1 --samples=3 --architect --no-subagents
		--review --hunt=auto --staged --paths=a --output-format=json --doctor prompt`)), 0, 4).Draw(t, "flags")
	variables := rapid.SliceOfN(rapid.SampledFrom(strings.Fields(`NULLRAY_MODE=ask NULLRAY_MODE=edit NULLRAY_AUTO=1 NULLRAY_SAMPLES=3
		NULLRAY_ARCHITECT=1 NULLRAY_HUNT=1 NULLRAY_GATE=0 NULLRAY_OPS=docker NULLRAY_SANDBOX_NET=full NULLRAY_SANDBOX_EXTRA_RW=/srv
		NULLRAY_SANDBOX_HOSTS=a.example NULLRAY_SANDBOX=strict`)), 0, 4).Draw(t, "variables")
	s, err := Load(flags, variables)
	if err != nil {
		t.Fatal(err)
	}
	return s, flags
}

func TestResolveIsPure(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		given, _ := drawSettings(t)
		how := Invocation{Subcommand: rapid.Bool().Draw(t, "subcommand"), PipedInput: rapid.Bool().Draw(t, "piped")}
		before := maps.Clone(given.Values)
		first, firstErr := Resolve(given, how)
		second, secondErr := Resolve(given, how)
		if !maps.Equal(before, given.Values) || !reflect.DeepEqual(first, second) || (firstErr == nil) != (secondErr == nil) {
			t.Fatalf("%v became %v; %+v, then %+v", before, given.Values, first, second)
		}
	})
}

func TestResolveNeverWidensARun(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		given, flags := drawSettings(t)
		run, err := Resolve(given, Invocation{PipedInput: rapid.Bool().Draw(t, "piped")})
		if err != nil || run.Kind == KindDoctor {
			return
		}
		s, unattended := run.Settings, run.Kind == KindPrint
		asksToEdit := Auto.In(given) || given.Has(Mode.Entry) || given.Has(PlanIn.Entry) || slices.Contains(flags, "--samples=3") || slices.Contains(flags, "--architect")
		readOnlyByFlag := given.byFlag(Mode.Entry) && IsReadOnlyMode(Mode.In(given)) && !given.Has(PlanIn.Entry)
		for claim, broken := range map[string]bool{
			"a hunt writes nothing":             Hunting(given) && run.Writable,
			"a hunt has no grant":               Hunting(given) && (Net.In(s) != NetOff || Elevate.In(s) != ElevateDeny || s.Has(Ops.Entry) || s.Has(ExtraRW.Entry) || s.Has(Hosts.Entry)),
			"a review writes nothing":           Review.In(given) && run.Writable,
			"print mode writes only when asked": unattended && run.Writable && !asksToEdit,
			"a read-only --mode stays":          readOnlyByFlag && (run.Mode != Mode.In(given) || unattended && run.Writable),
			"gate 0 stays":                      unattended && given.Has(Gate.Entry) && Gate.In(given) == 0 && run.Writable,
			"--perms stays":                     given.byFlag(Perms.Entry) && Perms.In(s) != Perms.In(given),
			"the sandbox's level stays":         Sandbox.In(s) != Sandbox.In(given),
		} {
			if broken {
				t.Fatalf("not so: %s (%+v)", claim, run)
			}
		}
	})
}
