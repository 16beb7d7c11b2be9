package editor

import "nullray/agent/ui/repl/keys"

// Vi is the normal mode of the neovim preset.
type Vi struct {
	Normal   bool
	operator string // a d or c that waits for its motion
}

// Escape enters normal mode.
func (v *Vi) Escape() []keys.Action {
	was := v.Normal
	*v = (Vi{Normal: true})
	if was {
		return nil
	}
	return []keys.Action{keys.Left}
}

// Press is what a character does in normal mode.
func (v *Vi) Press(character string) []keys.Action {
	command := v.operator + character
	v.operator = ""
	switch command {
	case "d", "c":
		v.operator = command
	case "i", "a", "I", "A", "s", "S", "C", "cc", "cw", "ce", "cb", "c$", "c0", "/":
		v.Normal = false
	}
	return viCommand(command)
}

func viCommand(command string) []keys.Action {
	type do = []keys.Action
	switch command {
	case "h":
		return do{keys.Left}
	case "l", " ", "a":
		return do{keys.Right}
	case "b", "B":
		return do{keys.WordLeft}
	case "w", "W":
		return do{keys.WordRight, keys.Right}
	case "e", "E":
		return do{keys.Right, keys.WordRight, keys.Left}
	case "0", "^", "I":
		return do{keys.LineStart}
	case "$":
		return do{keys.LineEnd, keys.Left}
	case "A":
		return do{keys.LineEnd}
	case "k":
		return do{keys.HistoryPrev}
	case "j":
		return do{keys.HistoryNext}
	case "/":
		return do{keys.HistorySearch}
	case "x", "s":
		return do{keys.Delete}
	case "X":
		return do{keys.Backspace}
	case "dw":
		return do{keys.KillWordRight, keys.Delete}
	case "de", "cw", "ce":
		return do{keys.KillWordRight}
	case "db", "cb":
		return do{keys.KillWordLeft}
	case "D", "C", "d$", "c$":
		return do{keys.KillToEnd}
	case "d0", "c0":
		return do{keys.KillToStart}
	case "dd", "cc", "S":
		return do{keys.LineStart, keys.KillToEnd}
	case "p":
		return do{keys.Right, keys.Yank}
	case "P":
		return do{keys.Yank}
	}
	return nil
}
