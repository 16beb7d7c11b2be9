package supervisor

import (
	"context"

	"nullray/jail/protocol"
	"nullray/jail/supervisor/gateway"
	"nullray/jail/wire"
	"nullray/profiles/setting"
)

// runKinds is a set of kinds of run. A run's own are fixed when it starts, and may be several.
type runKinds uint

const (
	errand       runKinds = 1 << iota // the agent role does one job, and no model is asked anything
	diagnosing                        // the errand of --doctor
	listing                           // the errand of --list-models
	selfTest                          // the errands of --self-test
	execution                         // nullray exec, which has no agent
	ownProject                        // a conversation, in a workspace that the user works in
	hunt                              // a conversation, in a workspace that nobody trusts
	repl                              // a conversation without --print
	writing                           // the workspace is writable, or the user can make it so
	pushing                           // a writing conversation with NULLRAY_VCS_NETWORK, or a REPL that may ask
	delegating                        // a writing conversation with subagents
	conversation = ownProject | hunt
)

func conversationKinds(resolved setting.Run) runKinds {
	settings := resolved.Settings
	kinds := ownProject
	if setting.Hunting(settings) {
		kinds = hunt
	}
	if resolved.Kind == setting.KindREPL {
		kinds |= repl
	}
	if !resolved.Writable {
		return kinds
	}
	if setting.VCSNetwork.In(settings) || kinds&repl != 0 && setting.AsksToPush(settings) {
		kinds |= pushing
	}
	if setting.Subagents.In(settings) > 0 {
		kinds |= delegating
	}
	return kinds | writing
}

// is reports whether the run is of any of these kinds.
func (r *run) is(kinds runKinds) bool { return r.kinds&kinds != 0 }

// request is a row of the table: its name with its handler, and the runs that may make it.
type request struct {
	wire.Answer
	runs runKinds
}

// requests are all that the agent can ask. Anything else ends its connection, and so the agent.
func (r *run) requests() []request {
	return []request{
		{protocol.Hello.ByFiles(r.greetAgent), conversation | errand},

		{protocol.StartCell.ByFiles(r.startCell), conversation | selfTest},
		{protocol.PostMortem.By(r.jails.postMortem), conversation | selfTest},
		{protocol.Report.By(r.log.Report), conversation},

		{protocol.DescribeProvider.By(r.providers.Describe), conversation | listing},
		{protocol.ForwardToProvider.ByFiles(r.gateway.Along(r.providers.Route, r.providers.Renew)), conversation | listing | diagnosing},
		{protocol.FoundProvider.By(r.foundProvider), conversation | listing | diagnosing},
		{protocol.AskEndpoint.By(r.setup().AskEndpoint), repl},
		{protocol.AskModel.By(r.setup().AskModel), repl},
		{protocol.EndSetup.By(r.setup().End), repl},

		{protocol.ReadProjectFile.By(r.readProjectFile), ownProject},
		{protocol.ReviewTrust.By(r.reviewTrust), ownProject},
		{protocol.RevokeTrust.By(r.revokeTrust), ownProject},
		{protocol.ReadProjectFile.By(readNoProjectFile), hunt},
		{protocol.ReviewTrust.By(refuseTrust), hunt},

		{protocol.Elevate.By(r.elevate), ownProject},
		{protocol.ListTickets.By(r.listTickets), ownProject},
		{protocol.RevokeTicket.By(r.revokeTicket), ownProject},

		{protocol.ShowPolicy.By(r.showPolicy), ownProject},
		{protocol.ListOps.By(r.listOps), ownProject},
		{protocol.Widen.By(r.widen), ownProject},
		{protocol.EndCells.By(r.jails.endCells), repl},
		{protocol.OfferGitChanges.By(r.offerGitChanges), conversation},
		{protocol.GrantHost.By(r.grantHost), ownProject},
		{protocol.ForgetHost.By(r.forgetHost), ownProject},
		{protocol.ForgetPath.By(r.forgetPath), ownProject},
		{protocol.ListLogins.By(r.unboundLogins), ownProject},
		{protocol.Publish.By(r.publishPort), ownProject},
		{protocol.EndCommand.By(r.endCommand), ownProject},
		{protocol.Bell.ByFiles(r.giveBell), ownProject},

		{protocol.ListServers.By(r.listServers), ownProject},
		{protocol.ListBackends.By(r.listBackends), ownProject},
		{protocol.AllowPage.By(r.allowPage), ownProject},
		{protocol.ForwardToServer.ByFiles(r.gateway.Along(r.routeToServer, r.renewLogin)), ownProject},
		{protocol.SignIn.ByFiles(r.signIn), ownProject},
		{protocol.SignOut.By(r.signOut), ownProject},
		{protocol.ForwardToBackend.ByFiles(r.gateway.Along(r.routeToBackend, gateway.Lasting)), ownProject},
		{protocol.FetchPage.ByFiles(r.fetchPage), ownProject},

		{protocol.ListRemotes.By(r.forge.Names), pushing},
		{protocol.Push.By(r.forge.Push), pushing},
		{protocol.Fetch.ByFiles(r.forge.Fetch), pushing},
		{protocol.OpenPull.By(r.forge.OpenPull), pushing},
		{protocol.ReadForge.By(r.forge.Read), pushing},
		{protocol.Sign.By(r.forge.Sign), writing},

		{protocol.SetModes.By(r.setModes), repl},
		{protocol.Suspend.By(r.suspend), repl},
		{protocol.EditText.By(r.editText), repl},
		{protocol.Notices.By(r.notices.await), repl},
		{protocol.Notify.By(r.notifyDesktop), repl},
		{protocol.Doctor.By(r.diagnose), repl | diagnosing},

		{protocol.DescribeTest.By(r.describeTest), selfTest},
		{protocol.FindKey.By(r.findKey), selfTest},
	}
}

// allowedRequests are those of this run. A panic in any of them leaves a dump.
func (r *run) allowedRequests() wire.Mux {
	allowed := wire.Mux{}
	for _, request := range r.requests() {
		if r.is(request.runs) {
			allowed[request.Name] = func(ctx context.Context, body []byte, files wire.Files) ([]byte, wire.Files, error) {
				defer r.recordPanic()
				return request.Handler(ctx, body, files)
			}
		}
	}
	return allowed
}
