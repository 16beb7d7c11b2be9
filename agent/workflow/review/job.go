package review

import (
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/model"
	"nullray/agent/permit"
	"nullray/agent/workflow/review/changes"
	"nullray/agent/workflow/review/source"
	"nullray/agent/workflow/subagents"
	"nullray/jail/cell"
	"nullray/jail/cell/capture"
	"nullray/profiles/setting"
	"nullray/sandbox/safetext"
)

// job is one review or one hunt.
type job struct {
	changes.Checkout
	parent   *app.App
	equip    Equip
	settings *setting.Settings
	client   *model.Client
	focus    string // the user's own words
	scope    scope
	// version is what a finding's file and line refer to.
	version changes.Version
	// explored stands for the text of all that a hunt reads.
	explored string
	callers  func() callers // among those files
	// listed are the files of the change or the tree, in scope or not. They need not be on disk.
	listed []string
	// sparse are the tracked files that git does not expect on disk. Any other that is missing has been deleted.
	sparse map[string]bool
	// buildFiles go into a hunt's throwaway copies, whatever the scope.
	buildFiles []string
	graph      source.Graph
	triage     triage
	// built is what the set-up has left, if there was one. It lies in archive.
	settingUp   sync.Once
	built       *io.SectionReader
	setUpWorked bool
	archive     *os.File
	// fixedPort is held by a proof that names its port. Without namespaces all cells share one loopback.
	fixedPort sync.Mutex

	// shown maps the names that the model was given to those that had to be escaped for it.
	shown         sync.Map
	steps, judges atomic.Int64
}

func newJob(r *Reviewer, settings *setting.Settings, focus string) *job {
	parent := r.App
	j := &job{parent: parent, equip: r.equip, settings: settings, client: parent.Client, focus: focus, scope: scopeOf(settings, parent.Root), Checkout: changes.Checkout{
		Denied: parent.Denied(),
		Path:   parent.Workspace, Top: parent.RepositoryTop, Root: parent.Root, Supervisor: parent.Supervisor,
		Cell: capture.NewCell(parent.Supervisor, cell.Spec{Kind: cell.Review}),
	}}
	j.version = j.OnDisk()
	return j
}

func (j *job) close() {
	j.Cell.Close()
	_ = j.archive.Close()
}

// useReviewRole takes the review model of models.json, unless the user has named a model or a provider for this run.
func (j *job) useReviewRole() error {
	for _, chosen := range []*setting.Entry{setting.Model.Entry, setting.ProviderID.Entry} {
		if j.settings.Values[chosen.Key()].Source == setting.Flag {
			return nil
		}
	}
	name, err := subagents.ReviewModel(j.settings.Dirs)
	if name != "" {
		j.client = j.client.For(name)
		j.parent.Notice("review: on %s, as models.json says", j.client.Name())
	}
	return err
}

// show gives a file's name on one line.
func (j *job) show(file string) string {
	name := safetext.Line(file)
	if strings.Trim(name, " `") != name { // a finding's path is read without these
		name = strconv.Quote(name)
	}
	if name != file {
		j.shown.Store(name, file)
	}
	return name
}

// withheld reports whether a deny rule keeps a file from the model.
func (j *job) withheld(paths ...string) bool {
	policy := j.parent.Policy()
	policy.Perms = setting.PermsAllow // the user has asked for this reading
	action := agent.Action{Family: agent.Read, Paths: slices.DeleteFunc(paths, func(file string) bool { return file == "" })}
	return policy.Judge(&agent.Tool{Name: "read_file"}, action).Effect == permit.Deny
}
