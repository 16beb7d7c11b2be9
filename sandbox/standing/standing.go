// Package standing tells from a plan how each promise stands, for the reports.
package standing

import "nullray/sandbox"

// Of gives a promise's state, with every cause of it.
func Of(p sandbox.Plan, id string) (sandbox.State, []string) {
	causes := func(gaps []sandbox.Gap) (whys []string) {
		for _, gap := range gaps {
			if gap.ID == id {
				whys = append(whys, gap.Why)
			}
		}
		return whys
	}
	if whys := causes(p.Gaps); whys != nil {
		return sandbox.NotKept, whys
	}
	if whys := causes(p.Given); whys != nil {
		return sandbox.GivenAway, whys
	}
	return sandbox.Kept, nil
}

// All lists the IDs of the promises in a state, in order. It is never nil.
func All(p sandbox.Plan, wanted sandbox.State) []string {
	ids := []string{}
	for _, promise := range sandbox.Promises() {
		if state, _ := Of(p, promise.ID); state == wanted {
			ids = append(ids, promise.ID)
		}
	}
	return ids
}
