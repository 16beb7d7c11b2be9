package inside

import (
	"path/filepath"
	"slices"
	"strings"

	"nullray/jail/cell"
	"nullray/sandbox"
	"nullray/sandbox/confine"
)

// refusedSockets gives the shut ones that a command which could not connect has named. A client such as curl names none in its error.
func refusedSockets(jail *confine.Cell, ending cell.Ending) (paths []string) {
	const mostWords = 200
	var said strings.Builder
	for line := range strings.Lines(ending.Output) {
		if lower := strings.ToLower(line); strings.Contains(lower, "connect") || strings.Contains(lower, "dial unix") {
			said.WriteString(line)
		}
	}
	if ending.Status == 0 || said.Len() == 0 {
		return nil
	}
	words := strings.FieldsFunc(strings.Join(ending.Argv, " ")+" "+said.String(), func(r rune) bool { return strings.ContainsRune(" \t\r\n\"'`=:;,|&()", r) })
	for _, word := range words[:min(len(words), mostWords)] {
		if !filepath.IsAbs(word) {
			word = filepath.Join(jail.Policy.Workspace, word)
		}
		if path := sandbox.RealPath(filepath.Clean(word)); !slices.Contains(paths, path) && jail.IsShutSocket(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func explainSocket(path string) string {
	return path + " is the socket of a program outside the jail; a profile's sockets can grant it, and so all that the program will do for a client"
}
