package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"nullray/jail/audit"
	"nullray/jail/protocol"
	"nullray/jail/supervisor/egress"
	"nullray/profiles"
	"nullray/profiles/setting"
)

// keptPaths are those that the user has granted for good in one workspace, by the setting that they join.
type keptPaths map[string][]string

// pathLists has the writable ones first, as a policy does.
func pathLists() []*setting.Entry {
	return []*setting.Entry{setting.ExtraRW.Entry, setting.ExtraRO.Entry}
}

// keptPathsFile lies where no jail can write, the agent's included.
func (r *run) keptPathsFile() setting.StateFile[keptPaths] {
	return setting.StateFile[keptPaths]{Dirs: r.settings().Dirs, Name: filepath.Join("paths", setting.ProjectID(r.workspace)+".json"), Version: 1}
}

func (r *run) cleanPath(path string) string { return filepath.Clean(r.settings().ExpandHome(path)) }

// grantKeptPaths leaves out one that cannot be granted now, so that the run in which to forget it can start.
func (r *run) grantKeptPaths() {
	kept, err := r.keptPathsFile().Read()
	if err != nil {
		notice("this project's paths are not granted: " + err.Error())
	}
	for _, list := range pathLists() {
		for _, path := range kept[list.Name] {
			if err := r.grantKeptPath(list, path); err != nil {
				notice(fmt.Sprintf("not granted: %v, with /grant forget %s", err, path))
			}
		}
	}
}

func (r *run) grantKeptPath(list *setting.Entry, path string) error {
	value := r.extended(list, path)
	with, err := r.settings().With(list, value)
	if err := cmp.Or(err, with.Bounds.Permit(list, path), profiles.CheckGrants(with, r.workspace, false)); err != nil {
		return err
	}
	return r.set(list, value)
}

func (r *run) keepPaths(list *setting.Entry, paths []string) error {
	return r.keptPathsFile().Update(func(kept *keptPaths) error {
		if *kept == nil {
			*kept = keptPaths{}
		}
		for _, path := range paths {
			path = r.cleanPath(path)
			if !slices.Contains((*kept)[list.Name], path) {
				(*kept)[list.Name] = append((*kept)[list.Name], path)
			}
			r.log.Record(audit.Event{Kind: audit.Grant, Outcome: audit.Allowed, Subject: list.Name + "=" + path, By: audit.ByUser, Detail: egress.ProjectOrigin})
		}
		return nil
	})
}

// forgetPath only narrows, so it asks nothing.
func (r *run) forgetPath(_ context.Context, granted protocol.GrantedPath) (protocol.Change, error) {
	r.widening.Lock()
	defer r.widening.Unlock()
	list, path, found := setting.ExtraRO, r.cleanPath(granted.Path), false
	if granted.List == protocol.WritePaths {
		list = setting.ExtraRW
	}
	isIt := func(other string) bool {
		same := r.cleanPath(other) == path
		found = found || same
		return same
	}
	value := strings.Join(slices.DeleteFunc(list.In(r.settings()), isIt), ",")
	err := r.keptPathsFile().Update(func(kept *keptPaths) error {
		if *kept != nil {
			(*kept)[list.Name] = slices.DeleteFunc((*kept)[list.Name], isIt)
		}
		return nil
	})
	if err != nil || !found {
		return protocol.Change{}, err
	}
	r.log.Record(audit.Event{Kind: audit.Grant, Outcome: audit.Revoked, Subject: list.Name + "=" + path, By: audit.ByUser})
	err = r.set(list.Entry, value)
	r.jails.retire()
	return protocol.Change{Text: "Forgot " + path + " (" + list.Name + "). Background commands were ended.", Setting: list.Key(), Value: value, Retired: true}, err
}

func (r *run) describeKeptPaths() (lines []string) {
	kept, _ := r.keptPathsFile().Read() // a fault was named at the start
	for _, list := range pathLists() {
		for _, path := range kept[list.Name] {
			lines = append(lines, policyLine("kept", path+" in "+list.Name, egress.ProjectOrigin))
		}
	}
	return lines
}
