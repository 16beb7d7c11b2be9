package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"nullray/elevate"
	"nullray/jail/foreground"
	"nullray/profiles/userfile"
	"nullray/sandbox/safetext"
)

const (
	// editorVariables hold no key, and name no code but through the folders below.
	editorVariables = "HOME USER LOGNAME TERM COLORTERM TERM_PROGRAM TMUX LANG LC_ALL LC_CTYPE DISPLAY WAYLAND_DISPLAY XAUTHORITY " +
		"XDG_CONFIG_HOME XDG_RUNTIME_DIR DBUS_SESSION_BUS_ADDRESS VSCODE_IPC_HOOK_CLI"
	// What the common editors run at their start. A file is named beside its folder, since it is often a link.
	editorCodeInHome   = ".vimrc .exrc .vim/vimrc .vim .emacs .emacs.d/init.el .emacs.d .nanorc .vscode .local/share/nvim"
	editorCodeInConfig = "nvim/init.lua nvim/init.vim nvim/lua nvim vim emacs nano helix micro kak zed Code"
)

// editText runs the user's editor unconfined, so nothing that it runs may come from where a jail can write.
// The file exists only while the agent and the commands are stopped.
func (r *run) editText(ctx context.Context, text string) (edited string, err error) {
	writable, err := r.writable()
	if err != nil {
		return "", err
	}
	argv, err := r.findEditor(writable)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer foreground.AfterEnd(cancel)()
	err = r.lendTerminal(func(terminal *os.File) error {
		folder, err := newScratch()
		if err != nil {
			return err
		}
		defer folder.remove()
		if writable.Reaches(folder.path()) {
			return fmt.Errorf("commands can write %s; set TMPDIR to a folder that they cannot", os.TempDir())
		}
		file := filepath.Join(folder.path(), "message.md")
		if err := os.WriteFile(file, []byte(safetext.Escape(text)), 0o600); err != nil {
			return err
		}
		cmd := exec.CommandContext(ctx, argv[0], append(argv[1:], file)...)
		cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = folder.path(), terminal, terminal, terminal
		cmd.Env = append(r.variables(strings.Fields(editorVariables)...), "PATH="+writable.SafePath(r.settings().Var("PATH")))
		// Unlike SIGKILL, this lets it put the terminal back.
		cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 3*time.Second
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("%s: %w", argv[0], err)
		}
		edited, err = userfile.ReadText(file)
		return err
	})
	return edited, err
}

func (r *run) findEditor(writable elevate.Writable) (argv []string, err error) {
	settings := r.settings()
	argv = strings.Fields(cmp.Or(settings.Var("VISUAL"), settings.Var("EDITOR"), "vi"))
	program, err := r.findOutsideJail(argv[0])
	if err != nil || !filepath.IsAbs(program) {
		return nil, fmt.Errorf("there is no %s outside the commands' reach; set EDITOR to a program that they cannot change", argv[0])
	}
	var code []string
	for _, arg := range argv[1:] {
		if at := strings.IndexAny(arg, "/~"); at >= 0 {
			code = append(code, settings.ExpandHome(arg[at:]))
		}
	}
	for name := range strings.FieldsSeq(editorCodeInHome) {
		code = append(code, filepath.Join(settings.Dirs.Home, name))
	}
	for name := range strings.FieldsSeq(editorCodeInConfig) {
		code = append(code, filepath.Join(filepath.Dir(settings.Dirs.Config), name))
	}
	if at := slices.IndexFunc(code, writable.Touches); at >= 0 {
		return nil, fmt.Errorf("commands can change %s, which an editor would run outside the jail", code[at])
	}
	return append([]string{program}, argv[1:]...), nil
}
