package keys

import (
	"cmp"
	"slices"
	"strings"

	"nullray/profiles/setting"
)

// Action is what a key does, by its name in keys.ini.
type Action string

// The REPL's actions.
const (
	Submit       Action = "submit"
	Newline      Action = "newline"
	Complete     Action = "complete"
	CycleMode    Action = "cycle_mode"
	Interrupt    Action = "interrupt"
	Stop         Action = "stop"
	Quit         Action = "quit"
	Suspend      Action = "suspend"
	EditInput    Action = "edit_input"
	ClearInput   Action = "clear_input"
	ClearScreen  Action = "clear_screen"
	ClearChat    Action = "clear_chat"
	Compact      Action = "compact"
	Help         Action = "help"
	Improve      Action = "improve"
	Expand       Action = "expand"
	ProviderNext Action = "provider_next"
	ProviderPrev Action = "provider_prev"
	TabNext      Action = "tab_next"
	TabPrev      Action = "tab_prev"
)

// The line editor's actions.
const (
	Left          Action = "left"
	Right         Action = "right"
	WordLeft      Action = "word_left"
	WordRight     Action = "word_right"
	LineStart     Action = "line_start"
	LineEnd       Action = "line_end"
	Backspace     Action = "backspace"
	Delete        Action = "delete"
	KillWordLeft  Action = "kill_word_left"
	KillWordRight Action = "kill_word_right"
	KillToStart   Action = "kill_to_start"
	KillToEnd     Action = "kill_to_end"
	Yank          Action = "yank"
	Transpose     Action = "transpose"
	HistoryPrev   Action = "history_prev"
	HistoryNext   Action = "history_next"
	HistorySearch Action = "history_search"
)

// Binding is an action with its keys.
type Binding struct {
	Action Action
	Help   string
	Keys   []Key
}

// A preset's cell is empty where it keeps the default's keys.
var table = [...]struct {
	action                 Action
	standard, emacs, vimmy string
	help                   string
}{
	{Submit, "enter ctrl-j", "", "", "send the message; during a turn, queue it"},
	{Newline, "alt-enter shift-enter", "", "", "start another line"},
	{Complete, "tab", "", "", "complete a command or an @path"},
	{CycleMode, "shift-tab", "", "", "go to the next mode"},
	{Interrupt, "ctrl-c", "", "", "stop the turn, or clear the input; twice to quit"},
	{Stop, "esc", "ctrl-g", "", "stop the turn"},
	{Quit, "ctrl-q", "", "", "quit; Ctrl-D on an empty line does too"},
	{Suspend, "ctrl-z", "", "", "suspend to the shell"},
	{EditInput, "ctrl-g", "ctrl-x", "", "edit the input in $VISUAL or $EDITOR"},
	{ClearInput, "alt-k", "", "", "clear the whole input"},
	{ClearScreen, "ctrl-l", "", "", "clear the screen"},
	{ClearChat, "f4", "", "", "start a new conversation"},
	{Compact, "f3", "", "", "compact the conversation"},
	{Help, "f1", "", "", "list the commands"},
	{Improve, "f2", "f2 alt-q", "", "have the model rewrite the input"},
	{Expand, "ctrl-o", "", "", "show the last folded block"},
	{ProviderNext, "f6", "", "", "go to the next provider"},
	{ProviderPrev, "f5", "", "", "go to the previous provider"},
	{TabNext, "f8", "f8 alt-n", "", "go to the next tab"},
	{TabPrev, "f7", "f7 alt-p", "", "go to the previous tab"},
	{Left, "left ctrl-b", "", "left", "move left"},
	{Right, "right ctrl-f", "", "right", "move right"},
	{WordLeft, "ctrl-left alt-left alt-b", "", "ctrl-left", "move a word left"},
	{WordRight, "ctrl-right alt-right alt-f", "", "ctrl-right", "move a word right"},
	{LineStart, "home ctrl-a", "", "", "move to the start"},
	{LineEnd, "end ctrl-e", "", "", "move to the end"},
	{Backspace, "backspace", "", "", "delete to the left"},
	{Delete, "delete ctrl-d", "", "", "delete to the right"},
	{KillWordLeft, "ctrl-w alt-backspace", "", "", "cut the word on the left"},
	{KillWordRight, "alt-d", "", "ctrl-delete", "cut the word on the right"},
	{KillToStart, "ctrl-u", "", "", "cut to the start"},
	{KillToEnd, "ctrl-k", "", "", "cut to the end"},
	{Yank, "ctrl-y", "", "", "put back what was cut"},
	{Transpose, "ctrl-t", "", "", "swap two characters"},
	{HistoryPrev, "up ctrl-p", "", "", "recall an earlier input that starts the same"},
	{HistoryNext, "down ctrl-n", "", "", "recall a later input"},
	{HistorySearch, "ctrl-r", "", "", "search the history"},
}

// Map is the bindings in force.
type Map struct {
	Preset   setting.KeyPreset
	Bindings []Binding
}

// Preset gives a preset's bindings.
func Preset(preset setting.KeyPreset) *Map {
	m := &Map{Preset: preset}
	for _, row := range table {
		names := row.standard
		switch {
		case preset == setting.KeysEmacs && row.emacs != "":
			names = row.emacs
		case preset == setting.KeysNeovim && row.vimmy != "":
			names = row.vimmy
		}
		binding := Binding{Action: row.action, Help: row.help}
		for name := range strings.FieldsSeq(names) {
			binding.Keys = append(binding.Keys, Key(name))
		}
		m.Bindings = append(m.Bindings, binding)
	}
	if preset == setting.KeysNeovim {
		m.bind(ClearInput, nil) // Esc and then k must stay "up"
	}
	return m
}

// Action is what key does, or "".
func (m *Map) Action(key Key) Action {
	for _, binding := range m.Bindings {
		if slices.Contains(binding.Keys, key) {
			return binding.Action
		}
	}
	return ""
}

// Key is the first key of action, or "".
func (m *Map) Key(action Action) Key {
	for _, binding := range m.Bindings {
		if binding.Action == action && len(binding.Keys) > 0 {
			return binding.Keys[0]
		}
	}
	return ""
}

// bind makes keys the keys of action, and takes them from any other.
func (m *Map) bind(action Action, keys []Key) {
	for i := range m.Bindings {
		binding := &m.Bindings[i]
		binding.Keys = slices.DeleteFunc(binding.Keys, func(key Key) bool { return slices.Contains(keys, key) })
		if binding.Action == action {
			binding.Keys = slices.Clone(keys)
		}
	}
}

// Describe lists keys as keys.ini takes them.
func Describe(keys []Key) string {
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = string(key)
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}
