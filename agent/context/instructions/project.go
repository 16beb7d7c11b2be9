package instructions

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/internal/projectfile"
	"nullray/agent/permit"
	"nullray/jail/cell/capture"
	"nullray/jail/cell/inside"
	"nullray/jail/wire"
	"nullray/profiles/setting"
	"nullray/profiles/setup"
	"nullray/profiles/userfile"
	"nullray/sandbox"
	"nullray/sandbox/guard"
)

// A folder's instructions are the first file of each row that has a text.
var fileNames = [...][]string{
	{"AGENTS.override.md", "AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md"},
	{"CLAUDE.local.md"},
}

// project reads the files of a project's folders.
type project struct {
	setup.Collection
	top        string
	checkRules func(path string) error
}

func newProject(ctx context.Context, a *app.App) *project {
	p := &project{top: a.Project(), checkRules: func(path string) error { return checkRules(a.Policy(), path) }}
	p.Home = a.Settings().Dirs.Home
	p.Import = func(path, _ string) (string, error) { return p.readImport(ctx, a.Cell(), path) }
	return p
}

func (p *project) addFolder(folder string) {
	for _, names := range fileNames {
		for _, name := range names {
			if p.addFile(filepath.Join(folder, name)) {
				break
			}
		}
	}
}

func (p *project) addFile(path string) (isSettled bool) {
	if _, err := os.Lstat(path); err != nil {
		return false
	}
	relative, _ := filepath.Rel(p.top, path)
	text, err := projectfile.Document(p.top, relative)
	if err == nil {
		err = p.checkRules(path)
	}
	if err != nil {
		p.Faultf("%s is not used: %v", path, err)
		return true
	}
	p.Add(path, text)
	return strings.TrimSpace(text) != ""
}

func checkRules(policy permit.Policy, path string) error {
	policy.Perms = setting.PermsAllow // nobody is asked before instructions are read
	if verdict := policy.Judge(&agent.Tool{}, agent.Action{Family: agent.Read, Paths: []string{path}}); verdict.Effect != permit.Run {
		return errors.New(verdict.Why)
	}
	return nil
}

var errOutside = errors.New("a project's file imports only from inside the project")

// readImport has a cell open the file. A command may have written the importer, and only
// a cell has all the guards: so an import never gives what read_file would not.
func (p *project) readImport(ctx context.Context, client *capture.Client, path string) (string, error) {
	_, err := os.Lstat(path)
	switch isDocument := strings.EqualFold(filepath.Ext(path), ".md"); {
	case !sandbox.Within(path, p.top) && (isDocument || err == nil && !sandbox.IsFolder(path)):
		return "", errOutside
	case !sandbox.Within(path, p.top), err != nil, sandbox.IsFolder(path):
		return "", nil //nolint:nilerr // a word, such as @types/node
	}
	if err := p.checkRules(path); err != nil {
		return "", err
	}
	return importMethod.Call(ctx, client, importRequest{p.top, path})
}

const importMethod = wire.Method[importRequest, string]("instructions.import")

type importRequest struct{ Project, Path string }

// Serve answers in a cell.
func Serve(mux wire.Mux, files *inside.Files) {
	importMethod.Handle(mux, func(_ context.Context, request importRequest) (string, error) { return serveImport(files, request) })
}

func serveImport(files *inside.Files, request importRequest) (string, error) {
	errSecret := errors.New("it may hold a secret")
	target := sandbox.RealPath(request.Path)
	if !sandbox.Within(target, request.Project) {
		return "", errOutside
	}
	file, err := files.Open(target)
	if err != nil {
		return "", err
	}
	defer file.Close()
	// What is open is another object if it is a stand-in, or if a link was swapped in meanwhile.
	if opened, _ := os.Readlink(guard.FDPath(int(file.Fd()))); opened != target || !projectfile.IsPlainIn(request.Project, target) {
		return "", errSecret
	}
	text, err := userfile.DecodeText("it", file)
	if strings.Contains(text, "\x00") {
		return "", errors.New("it is not text")
	}
	return text[:min(len(text), 2*setup.MaxDocument)], err
}
