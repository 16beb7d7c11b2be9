package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nullray/elevate"
	"nullray/profiles"
)

func (s *Server) identity(writable elevate.Writable) (profiles.GitIdentity, error) {
	var paths []string
	for _, area := range writable {
		paths = append(paths, area.Path)
	}
	return profiles.UserGitIdentity(s.Settings(), s.Workspace, paths)
}

// Sign answers protocol.Sign.
func (s *Server) Sign(ctx context.Context, commit []byte) ([]byte, error) {
	if _, err := profiles.Signable.Parse(commit); err != nil {
		return nil, err
	}
	writable, err := s.Writable()
	if err != nil {
		return nil, err
	}
	id, err := s.identity(writable)
	if err != nil {
		return nil, err
	}
	key := cmp.Or(id.Key, id.PublicKey)
	if key == "" || id.Program == "" {
		return nil, errors.New("the user's own git config has no user.signingkey, or an unknown gpg.format")
	}
	// A command can set commit.gpgsign in the repository.
	agreed := id.Signs || s.approved(ctx, "signing with "+key, "The repository's config asks for signed commits. nullray would sign them with your key "+key+".")
	if !agreed {
		return nil, errors.New("only the repository's config asks for that, and the user has not agreed")
	}

	s.signing.Lock()
	defer s.signing.Unlock()
	signature, err := s.runSigner(ctx, writable, id, commit)
	if said := strings.ToLower(fmt.Sprint(err)); strings.Contains(said, "passphrase") || strings.Contains(said, "pinentry") {
		s.passphrase, _ = s.Passphrase(ctx, "To sign commits in this run, give the passphrase of "+key+" (or Enter, to leave this one unsigned): ")
		if len(s.passphrase) > 0 {
			return s.runSigner(ctx, writable, id, commit)
		}
	}
	return signature, err
}

// runSigner calls the user's program as git does, but with no terminal: what is typed there goes to the agent.
func (s *Server) runSigner(ctx context.Context, writable elevate.Writable, id profiles.GitIdentity, commit []byte) ([]byte, error) {
	folder, err := os.MkdirTemp(s.Settings().Dirs.State, "signing") // out of every cell's reach
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	payload, publicKey := filepath.Join(folder, "commit"), filepath.Join(folder, "key")
	if err := errors.Join(os.WriteFile(payload, commit, 0o600), os.WriteFile(publicKey, []byte(id.PublicKey), 0o600)); err != nil {
		return nil, err
	}
	env := []string{"GPG_TTY=/nonexistent", "LC_MESSAGES=C"} // on /dev/null, pinentry would wait for ever
	passphrase := slices.Concat(s.passphrase, []byte("\n"))
	switch {
	case id.Format == "ssh":
		if len(s.passphrase) > 0 {
			env = append(env, "SSH_ASKPASS_REQUIRE=never")
		}
		if _, err := writable.Run(ctx, env, passphrase, id.Program, "-Y", "sign", "-n", "git", "-f", cmp.Or(id.Key, publicKey), payload); err != nil {
			return nil, err
		}
		return os.ReadFile(payload + ".sig")
	case len(s.passphrase) > 0:
		return writable.Run(ctx, env, passphrase, id.Program, "--batch", "--pinentry-mode=loopback", "--passphrase-fd=0", "--output=-", "-bsau", id.Key, payload)
	}
	return writable.Run(ctx, env, commit, id.Program, "--status-fd=2", "-bsau", id.Key)
}
