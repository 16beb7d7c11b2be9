package supervisor

import (
	"errors"
	"fmt"

	"nullray/jail/cell"
	"nullray/sandbox"
	"nullray/sandbox/gitrepo/discovery"
)

func (r *run) fossilPolicy(spec cell.Spec) (sandbox.Policy, error) {
	path, links, err := sandbox.Resolve(spec.Name)
	if err == nil && !sandbox.Within(path, r.workspace) {
		err = checkFossilRepository(path, r.workspace)
	}
	if err != nil {
		return sandbox.Policy{}, fmt.Errorf("the Fossil repository %s: %w", spec.Name, err)
	}
	policy, err := r.reviewPolicy(spec)
	policy.Grants = append(policy.Grants, sandbox.Grant{Path: path, Access: sandbox.Read, Origin: "fossil"})
	policy.Links = append(policy.Links, links...)
	return policy, err
}

// checkFossilRepository accepts only a repository that lists this checkout in return,
// since the checkout, which names it, may come from a stranger.
func checkFossilRepository(path, workspace string) error {
	listed, err := discovery.CheckoutIsListed(discovery.Checkout{Folder: workspace, Repository: path})
	if err == nil && !listed {
		return errors.New("it does not list this checkout; if it is yours, run fossil status here once")
	}
	return err
}
