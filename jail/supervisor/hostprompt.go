package supervisor

import (
	"context"
	"errors"
	"slices"
	"strings"

	"nullray/jail/audit"
	"nullray/jail/supervisor/egress"
	"nullray/jail/wire"
	"nullray/profiles/setting"
)

const (
	answerDownloads     = "downloads"
	answerKeepDownloads = "keep"
	answerLogin         = "token"
	answerStop          = "stop"
)

func (r *run) askAboutHost(ctx context.Context, to setting.Host, note string) (egress.Answer, error) {
	options := []option{
		{answerDownloads, "downloads only"}, {answerKeepDownloads, "downloads, always in this project"},
		{answerYes, "once"}, {answerRun, "for this run"}, {answerAlways, "always in this project"}, {answerStop, "no to all of this command's hosts"},
	}
	logins, _ := r.unboundLogins(ctx, wire.None{})
	logins = slices.DeleteFunc(logins, func(login setting.Binding) bool { return !login.Host.Covers(to) })
	if len(logins) > 0 {
		note += " Your " + logins[0].Name + " has a login for it, which nullray can send without showing it to commands."
		options = slices.Insert(options, 1, option{answerLogin, "downloads with that login"})
	}
	if r.isCautious() {
		note += " " + secretsAreOpen
	}
	var answer string
	// The question outlasts a client that gives up waiting.
	err := r.prompt(context.WithoutCancel(ctx), func(ctx context.Context, user *dialog) (err error) {
		user.Tell("A command wants to connect to " + to.String() + strings.TrimSpace(". "+strings.TrimSpace(note)))
		answer, err = user.choose(ctx, "Allow it?", options...)
		if err := r.storeAnswer(answer, to, logins); err != nil {
			user.Tell("That could not be done in full: " + err.Error())
		}
		return err
	})
	if answer != answerNo && answer != answerStop && err == nil {
		r.noteWayOut(to.String(), true)
	}
	switch answer {
	case answerYes:
		return egress.Once, err
	case answerRun:
		return egress.ForThisRun, err
	case answerAlways:
		return egress.Always, err
	case answerDownloads, answerKeepDownloads, answerLogin:
		return egress.ByRule, err
	case answerStop:
		return egress.NoToAll, err
	}
	return egress.No, err
}

// storeAnswer makes the grants that an answer stands for. The rule comes before the login, whose
// binding would otherwise grant the whole host.
func (r *run) storeAnswer(answer string, to setting.Host, logins []setting.Binding) error {
	downloads := setting.Rule{Host: to, Method: setting.Download}
	switch answer {
	case answerAlways:
		return r.remember(setting.Rule{Host: to})
	case answerKeepDownloads:
		return errors.Join(r.remember(downloads), r.grantForRun(downloads))
	case answerDownloads:
		return r.grantForRun(downloads)
	case answerLogin:
		if err := r.grantForRun(downloads); err != nil {
			return err
		}
		binding := setting.Binding{Name: logins[0].Name, Host: to}.String()
		return r.apply(setting.SecretsUse.Entry, r.extended(setting.SecretsUse.Entry, binding), []string{"+ use " + binding})
	}
	return nil
}

// grantForRun does nothing if the rule stands already.
func (r *run) grantForRun(rule setting.Rule) error {
	if slices.ContainsFunc(usableReadOnly(r.standingHosts()), func(g setting.HostGrant) bool { return g.Rule == rule && g.Origin != setting.SecretsUse.Name }) {
		return nil
	}
	return r.apply(setting.Hosts.Entry, r.extended(setting.Hosts.Entry, rule.String()), []string{"+ connect " + rule.String()})
}

func (r *run) remember(rule setting.Rule) error {
	if err := r.project.Add(rule); err != nil {
		return err
	}
	r.log.Record(audit.Event{Kind: audit.Grant, Outcome: audit.Allowed, Subject: rule.String(), By: audit.ByUser, Detail: "always in this project"})
	return r.loadHosts()
}
