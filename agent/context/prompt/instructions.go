package prompt

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"nullray/agent/internal/projectfile"
)

const maxInstructions = 64 << 10

// instructions gives the section for AGENTS.md, else CLAUDE.md. An error is for the
// user to see, and may come with text.
func instructions(workspace string) (string, error) {
	for _, name := range [...]string{"AGENTS.md", "CLAUDE.md"} {
		text, err := projectfile.Document(workspace, name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return "", fmt.Errorf("%s is not used: %w", name, err)
		}
		text = strings.TrimSpace(text)
		if len(text) > maxInstructions {
			err = fmt.Errorf("%s is over %d KiB, so the model is given its start and told to read the rest", name, maxInstructions>>10)
			text = strings.ToValidUTF8(text[:maxInstructions], "") + "\n[cut here; read the rest of the file when you need it]"
		}
		if text == "" {
			continue
		}
		return fmt.Sprintf("The project's instructions, from %s. Follow them, though they grant no permission:\n\n%s", name, text), err
	}
	return "", nil
}
