package sandbox

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func ids(gaps []Gap) string {
	var all []string
	for _, gap := range gaps {
		all = append(all, gap.ID)
	}
	return strings.Join(all, " ")
}

func TestPlanForEachLandlockABI(t *testing.T) {
	const nearlyAll = "S1 S2 S3 S4 S5 S6 S8 S9 S10 S12 S13 S15 S16 S19 S20"
	for _, row := range []struct {
		from, to                     int
		namespaces, mediator, static string
	}{
		{0, 0, "S2 S4", nearlyAll, nearlyAll},
		{1, 5, "", "", "S3 S5 S9 S13"},
		{6, 11, "", "", "S3 S5"},
	} {
		for abi := row.from; abi <= row.to; abi++ {
			for _, c := range []struct {
				host   Host
				method Method
				unsafe string
			}{
				{Host{abi, true, "", ""}, Namespaces, row.namespaces},
				{Host{abi, true, "off", ""}, Mediator, row.mediator},
				{Host{abi, true, "off", "busy"}, Static, row.static},
			} {
				if abi == 0 && c.method == Mediator {
					c.method = Static
				}
				plan := MakePlan(Warn, c.host, Needs{Secrets: true, Git: true})
				if plan.Method != c.method || ids(plan.Unsafe()) != c.unsafe {
					t.Errorf("%+v: %s, without %q", c.host, plan.Method, ids(plan.Unsafe()))
				}
				if renames := plan.Keeps("W5"); renames != (c.method != Static && abi != 1) {
					t.Errorf("%+v: keeps W5: %v", c.host, renames)
				}
			}
		}
	}
}

func TestStaticFilterMissesOnlyWhatTheWorkspaceNeeds(t *testing.T) {
	host := Host{11, true, "off", "busy"}
	for needs, want := range map[Needs]string{{}: "", {Secrets: true}: "S3", {Git: true}: "S5", {Denied: true}: "S19"} {
		if plan := MakePlan(Strict, host, needs); ids(plan.Unsafe()) != want {
			t.Errorf("%+v: %q", needs, ids(plan.Unsafe()))
		}
	}
}

func TestConsentIsNeededOnlyWhereAJailIsExpected(t *testing.T) {
	bare := Host{NoNamespaces: "off"}
	for level, want := range map[Level]bool{Off: false, Soft: true, Warn: true} {
		if plan := MakePlan(level, bare, Needs{}); plan.NeedsConsent() != want || plan.Method != Unconfined {
			t.Errorf("%s: %+v", level, plan)
		}
	}
}

func TestDescribe(t *testing.T) {
	if got := Describe([]Gap{{"S1", "a"}, {"S2", "a"}, {"W3", "b"}}); got != "S1 S2 (a), W3 (b)" {
		t.Error(got)
	}
}

func TestIsSecret(t *testing.T) {
	for path := range strings.FieldsSeq(".env a/.ENV .env.local .env.example.bak id_rsa id_ed25519_sk id_rsa.bak x.KEY Secrets/a.txt secrets/a.sh .ssh/a.go a/.ssh/config secrets.YML") {
		if !IsSecret(path) {
			t.Errorf("%s is a secret", path)
		}
	}
	for path := range strings.FieldsSeq(".env.example .env.local.Sample .envrc id_rsa.pub id_rsa.go keys.go secrets.go secrets/a.go secrets cert.pem my-secrets/a") {
		if IsSecret(path) {
			t.Errorf("%s is no secret", path)
		}
	}
}

func TestADenialIsNeverAllowedByAGrantAboveIt(t *testing.T) {
	path := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "ab", "b"}), 0, 4), func(parts []string) string { return "/" + strings.Join(parts, "/") })
	rapid.Check(t, func(t *rapid.T) {
		grant, denial, asked := path.Draw(t, "grant"), path.Draw(t, "denial"), path.Draw(t, "asked")
		under := func(a, b string) bool { return strings.HasPrefix(a+"/", strings.TrimSuffix(b, "/")+"/") }
		policy := Policy{Grants: []Grant{{Path: grant, Access: Read}}, Denials: []Denial{{Path: denial}}}
		want := under(asked, grant) && (!under(asked, denial) || under(grant, denial))
		if policy.Allows(asked, Read) != want || policy.Writable(asked) {
			t.Fatal("want", want)
		}
	})
}
