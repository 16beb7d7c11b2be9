package main

import "nullray/jail/wire"

func (l *launch) servePermits(wire.Mux) error { return nil }

func permitsSubcommand(string) func(args, environ []string) (int, error) { return nil }
