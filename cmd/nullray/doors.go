package main

import "nullray/jail/wire"

func (l *launch) openDoors(wire.Mux) error { return nil }

func doorsSubcommand(string) func(args, environ []string) (int, error) { return nil }
