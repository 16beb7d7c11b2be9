package supervisor

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"nullray/jail/cell"
	"nullray/sandbox"
	"nullray/sandbox/safefile"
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
	const applicationIDAt, applicationID, step = 68, "\x0f\x05\x51\x11", 1 << 20
	file, err := safefile.Open(path)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer file.Close()
	entry := []byte("ckout:" + workspace + "/")
	window := make([]byte, step+len(entry))
	n, _ := file.ReadAt(window[:len(applicationID)], applicationIDAt)
	if string(window[:n]) != applicationID {
		return errors.New("it is not one")
	}
	for at := int64(0); err == nil; at += step {
		n, err = file.ReadAt(window, at)
		if bytes.Contains(window[:n], entry) {
			return nil
		}
	}
	if errors.Is(err, io.EOF) {
		return errors.New("it does not list this checkout; if it is yours, run fossil status here once")
	}
	return err
}
