// Package exposed keeps the values in the secret files that the user has opened to commands
// out of what the model is sent. That stops accidents. A command that encodes a value gets past it.
package exposed

import (
	"bytes"
	"context"
	"fmt"
	"sync"

	"nullray/jail/wire"
	"nullray/sandbox/mask"
)

const maskStart = "nullray-masked-"

// WriteRefusal answers a call that would put a mask where a value was.
const WriteRefusal = "the call did not run: it holds " + maskStart + "..., which only stands for a secret value, and would destroy that. " +
	"Edit around the value, or have the command read it from its file"

// Secrets are those that a run has learnt of. One that has left its file stays masked.
type Secrets struct {
	mu    sync.Mutex
	known map[string]bool
	masks mask.Set
}

// Learn asks a cell what the opened files hold now.
func (s *Secrets) Learn(ctx context.Context, cell wire.Caller) error {
	values, err := readValues.Call(ctx, cell, wire.None{})
	if err != nil {
		return fmt.Errorf("the secrets that NULLRAY_SECRETS_ALLOW opens cannot be masked: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.known == nil {
		s.known = map[string]bool{}
	}
	for _, v := range values {
		text, shown := v.Text, maskStart+v.Name+"-value"
		if v.OnlyInURL {
			text, shown = ":"+text+"@", ":"+shown+"@"
		}
		if !s.known[text] {
			s.known[text], s.masks = true, s.masks.With(text, shown)
		}
	}
	return nil
}

// Masks replace each value by a word that names it.
func (s *Secrets) Masks() mask.Set {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.masks
}

// HoldsMask reports whether a call's arguments have such a word.
func (s *Secrets) HoldsMask(arguments []byte) bool {
	for _, rest := range bytes.Split(arguments, []byte(maskStart))[1:] {
		if bytes.HasPrefix(bytes.TrimLeft(rest, nameCharacters), []byte("-value")) {
			return true
		}
	}
	return false
}
