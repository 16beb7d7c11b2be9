package main

import "nullray/jail/wire"

func (l *launch) serveTerminal(wire.Mux) error { return nil }
