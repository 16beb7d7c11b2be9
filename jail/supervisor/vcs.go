package supervisor

import "errors"

// safePath is the user's PATH for these programs, without what a command could have changed.
func (r *run) safePath(programs ...string) (string, error) {
	writable, err := r.writable()
	path := writable.SafePath(r.settings().Var("PATH"), programs...)
	if err == nil && path == "" {
		err = errors.New("every folder on PATH is one that commands can write to")
	}
	return path, err
}
