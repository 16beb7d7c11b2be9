package main

import (
	"context"
	"fmt"
	"os"

	"nullray/agent/model"
	"nullray/jail/gateway"
	"nullray/jail/wire"
	"nullray/profiles"
	"nullray/sandbox/safetext"
)

// serveModels picks the provider and lets the agent reach it.
func (l *launch) serveModels(requests wire.Mux) error {
	l.gateway, l.providers = openGateway(l.settings(), requests)
	l.providers.ServeSetup(requests, l.jail.Console)
	return l.openMedia()
}

// diagnoseModel is the doctor's word on the model, within a run or without one.
func (l *launch) diagnoseModel(ctx context.Context) []string {
	if l.providers != nil {
		return l.providers.Report()
	}
	return gateway.Diagnose(ctx, l.settings(), os.Environ())
}

// openMedia opens the attachments here, since they may lie outside the workspace.
func (l *launch) openMedia() error {
	const most = 20
	opened := 0
	for _, flag := range profiles.MediaFlags {
		for _, path := range flag.In(l.settings()) {
			if opened++; opened > most {
				return fmt.Errorf("at most %d files can be attached to a prompt", most)
			}
			if err := l.handOver(flag.Entry, path, os.O_RDONLY); err != nil {
				return err
			}
		}
	}
	return nil
}

func openGateway(settings *profiles.Settings, requests wire.Mux) (*gateway.Gateway, *gateway.Providers) {
	g := gateway.New()
	providers := gateway.NewProviders(g, settings, os.Environ())
	if note := providers.Choose(context.Background()); note != "" {
		notice(note)
	}
	g.Serve(requests)
	g.ServeModels(requests, providers.Find)
	return g, providers
}

// listModels needs no workspace and so no jail: no model is asked anything.
func listModels(settings *profiles.Settings) (int, error) {
	requests := wire.Mux{}
	openGateway(settings, requests)
	conn, err := gateway.Loopback(requests)
	if err != nil {
		return exitError, err
	}
	defer conn.Close()
	names, err := model.NewClient(conn, settings.Public).Models(context.Background())
	for _, name := range names {
		fmt.Println(safetext.Line(name))
	}
	return 0, err
}
