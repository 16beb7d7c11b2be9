package prompt

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"nullray/profiles"
	"nullray/sandbox"
)

const maxInstructions = 64 << 10

// instructions gives the section for AGENTS.md, else CLAUDE.md. An error is for the
// user to see, and may come with text.
func instructions(root *os.Root, workspace string) (string, error) {
	for _, name := range [...]string{"AGENTS.md", "CLAUDE.md"} {
		text, err := ReadInstructions(root, workspace, name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return "", fmt.Errorf("%s is not used: %w", name, err)
		}
		if text = strings.TrimSpace(text); len(text) > maxInstructions {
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

// ReadInstructions reads a file that goes to the provider unasked. The agent sees
// the workspace without a cell's stand-ins, so a link may lead only to another
// document in it.
func ReadInstructions(root *os.Root, workspace, name string) (string, error) {
	link, err := root.Lstat(name)
	if err != nil {
		return "", err
	}
	target := name
	if link.Mode()&fs.ModeSymlink != 0 {
		if target, err = documentBehind(workspace, name); err != nil {
			return "", err
		}
		if link, err = root.Lstat(target); err != nil {
			return "", err
		}
	}
	file, err := root.OpenFile(target, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if opened, err := file.Stat(); err != nil || !link.Mode().IsRegular() || !os.SameFile(link, opened) {
		return "", errors.New("it is not a regular file")
	}
	return profiles.DecodeText(name, file)
}

func documentBehind(workspace, name string) (string, error) {
	resolved, err := filepath.EvalSymlinks(filepath.Join(workspace, name))
	if err != nil {
		return "", errors.New("it is a link that leads nowhere")
	}
	target, err := filepath.Rel(workspace, resolved)
	if err != nil || !filepath.IsLocal(target) {
		return "", errors.New("it is a link out of the workspace; replace it with a copy")
	}
	isDocument := slices.Contains([]string{".md", ".mdc", ".markdown", ".cursorrules"}, strings.ToLower(filepath.Ext(target)))
	if !isDocument || sandbox.IsSecret(target) || slices.Contains(strings.Split(target, "/"), ".git") {
		return "", errors.New("it is a link to a file that may hold a secret; link only to a Markdown file")
	}
	return target, nil
}
