package review

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"nullray/agent/app"
	"nullray/agent/store/statedir"
	"nullray/agent/workflow/review/source"
	"nullray/agent/workflow/review/verdict"
	"nullray/profiles/setting"
)

// A hunt's verdicts are kept outside the workspace, a file for each, named by a hash of all
// that it rests on. They are only a cache: one that cannot be read or written is asked for again.

const (
	verdictFormat = 2
	verdictLife   = 90 * 24 * time.Hour
)

// verdicts are each workspace's own, since a hostile one can talk a model out of a finding in a file that another has too.
func (j *job) verdicts() statedir.Dir {
	return statedir.Under(j.settings.Dirs.State+"/agent", "verdicts/"+setting.ProjectID(j.Path))
}

func (j *job) keyOf(b Brief, subject ...string) string {
	sampling, _ := json.Marshal(b.Sampling)
	chosen := []string{j.settings.Var(setting.Temperature.Name), j.settings.Var(setting.TopP.Name), j.settings.Var(setting.Reasoning.Name)}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%d %q %q %q %s %q %q", verdictFormat, j.client.Name(), b.System, j.focus, sampling, chosen, subject)))
}

func (j *job) recall(key string) (findings []app.Finding, known bool) {
	if setting.Fresh.In(j.settings) || setting.Ephemeral.In(j.settings) {
		return nil, false
	}
	file, err := j.verdicts().Open(key)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	return findings, json.NewDecoder(file).Decode(&findings) == nil
}

func (j *job) remember(key string, findings []app.Finding) {
	if !setting.Ephemeral.In(j.settings) {
		_ = j.verdicts().Replace(key, func(w io.Writer) error { return json.NewEncoder(w).Encode(findings) })
	}
}

func (j *job) forgetOldVerdicts() {
	for _, file := range j.verdicts().List() {
		if time.Since(file.Modified) > verdictLife {
			_ = j.verdicts().Remove(file.Name)
		}
	}
}

func (j *job) listingKey(b Brief, l listing) string {
	return j.keyOf(b, append([]string{l.path}, l.rows...)...)
}

// recallListings parts the stretches that have been judged as they are now from the others.
func (j *job) recallListings(b Brief, listings []listing) (leads []app.Finding, left []listing) {
	for _, l := range listings {
		found, known := j.recall(j.listingKey(b, l))
		leads = append(leads, found...)
		if !known {
			left = append(left, l)
		}
	}
	return leads, left
}

// rememberPart keeps each finding with its own stretch, so that a change elsewhere in the part
// does not ask for it again. One in a file outside the part stays with the first.
func (j *job) rememberPart(b Brief, p part, v verdict.Verdict) {
	if !v.Given || v.Count > len(v.Items) {
		return
	}
	byListing := make([][]app.Finding, len(p))
	for _, item := range v.Items {
		file := j.locate(item).Path
		at := max(0, slices.IndexFunc(p, func(l listing) bool { return l.path == file }))
		byListing[at] = append(byListing[at], item)
	}
	for i, l := range p {
		j.remember(j.listingKey(b, l), byListing[i])
	}
}

// rememberedCheck asks again once the lead's file has changed, one that it imports, or one that may call it.
func (j *job) rememberedCheck(ctx context.Context, lead app.Finding, obstacle string) (app.Finding, error) {
	subject := []string{leadLine(lead), obstacle, j.setUpCommand(), j.callers().digest(lead.Path)}
	for _, path := range append([]string{lead.Path}, j.graph.Neighbours(lead.Path)...) {
		file, err := source.Load.Call(ctx, j.Cell, path)
		if err != nil {
			return lead, err
		}
		subject = append(subject, path, fmt.Sprintf("%x", sha256.Sum256(file.Text)))
	}
	key := j.keyOf(Brief{System: oraclePrompt + reproducePrompt}, subject...)
	// A refutation often rests on the callers. Where none is known, any file may be one.
	refutedKey := key
	if !j.graph.IsImported(lead.Path) {
		refutedKey = j.keyOf(Brief{System: key}, j.explored)
	}
	if kept, known := j.recall(key); known && len(kept) == 1 && kept[0].Status != refuted {
		return kept[0], nil
	}
	if kept, known := j.recall(refutedKey); known && len(kept) == 1 {
		return kept[0], nil
	}
	denials := len(j.parent.Denials())
	lead, judged, err := j.checkLead(ctx, lead, obstacle)
	// With other rules, a command that was denied might have proved it.
	if judged && err == nil && len(j.parent.Denials()) == denials {
		if lead.Status == refuted {
			key = refutedKey
		}
		j.remember(key, []app.Finding{lead})
	}
	return lead, err
}
