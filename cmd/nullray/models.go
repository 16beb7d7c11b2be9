package main

import (
	"nullray/jail/wire"
	"nullray/profiles"
)

func (l *launch) serveModels(wire.Mux) error { return nil }

func modelsAction(*profiles.Settings) func(*profiles.Settings) (int, error) { return nil }
