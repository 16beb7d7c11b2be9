// Package providers tests the model wire, the gateway, adoption and set-up.
package providers

import (
	"testing"

	"nullray/agent/model"
	"nullray/jail/gateway"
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
	g, requests := gateway.New(), wire.Mux{}
	gateway.Forward.HandleFiles(requests, g.Forward)
	gateway.Describe.Handle(requests, g.Describe)
	g.AddModels(gateway.NewProviders(g, settings, env).Find)
	conn, err := gateway.Loopback(requests)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	public := settings.Public()
	return model.NewClient(conn, func() *setting.Settings { return public })
}
