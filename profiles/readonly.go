package profiles

import (
	"slices"

	"nullray/sandbox"
)

// narrow comes last in the making of a policy, so that no grant, whatever its origin,
// lets a read-only cell change something, itself or through a daemon.
func (b *builder) narrow(options CellOptions) {
	// The host's caches are shared with the user's own commands alone.
	if options.Bare || !options.Writable {
		b.unshareCaches()
	}
	if options.Writable {
		return
	}
	b.Grants = slices.DeleteFunc(b.Grants, func(g sandbox.Grant) bool {
		return g.Access == sandbox.Socket || g.Access == sandbox.Device && g.Origin != fromSystem
	})
	for i, grant := range b.Grants {
		if grant.Access == sandbox.Write {
			b.Grants[i].Access = sandbox.Read
		}
	}
}

func (b *builder) unshareCaches() {
	for i := range b.Caches {
		b.Caches[i].Shared = false
	}
	for i, grant := range b.Grants {
		if grant.Access == sandbox.Write && grant.Origin == fromCache {
			b.Grants[i].Access = sandbox.Read
		}
	}
}
