// Package providers tests the model wire, the gateway, adoption and set-up.
package providers

import (
	"testing"

	"nullray/agent/model"
	"nullray/jail/protocol"
	"nullray/jail/supervisor/egress"
	"nullray/jail/supervisor/gateway"
	"nullray/jail/wire"
	"nullray/profiles/setting"
)

// NewClient is a client and its gateway in one process, with only these variables set.
func NewClient(t testing.TB, env ...string) *model.Client {
	t.Helper()
	settings, err := setting.Load(nil, env)
	if err != nil {
		t.Fatal(err)
	}
	conn := connect(t, settings, env)
	public := settings.Public()
	return model.NewClient(conn, func() *setting.Settings { return public })
}

// connect gives the agent's end of a connection to a gateway.
func connect(t testing.TB, settings *setting.Settings, env []string) *wire.Conn {
	known, requests := gateway.NewProviders(settings, env), wire.Mux{}
	protocol.ForwardToProvider.HandleFiles(requests, gateway.New(egress.UserProxy(settings.Var)).Along(known.Route, known.Renew))
	protocol.DescribeProvider.Handle(requests, known.Describe)
	near, far, err := wire.Pair()
	if err == nil {
		_, err = wire.Open(far, requests)
	}
	if err != nil {
		t.Fatal(err)
	}
	conn, err := wire.Open(near, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}
