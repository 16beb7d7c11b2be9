package tabs

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// layout is what open_tabs holds: the active index, from 0, then a session's name a line.
type layout struct {
	active int
	names  []string
}

func parseLayout(path, text string) (l layout, err error) {
	indexed := false
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		switch {
		case line == "" || line[0] == '#':
		case !indexed:
			l.active, err = strconv.Atoi(line)
			if err != nil {
				return layout{}, fmt.Errorf("%s: line %d: this must be the index of the active tab, from 0", path, i+1)
			}
			indexed = true
		case !slices.Contains(l.names, line):
			l.names = append(l.names, line)
		}
	}
	l.active = max(0, min(l.active, len(l.names)-1))
	return l, nil
}

func (l layout) String() string {
	return fmt.Sprintf("%d\n%s\n", l.active, strings.Join(l.names, "\n"))
}

// open makes name the active tab, adding it if need be.
func (l layout) open(name string) layout {
	l.active = slices.Index(l.names, name)
	if l.active < 0 {
		l.active, l.names = len(l.names), append(l.names, name)
	}
	return l
}

func (l layout) close(at int) layout {
	l.names = slices.Delete(l.names, at, at+1)
	if l.active >= at {
		l.active = max(0, l.active-1)
	}
	return l
}

func (l layout) describe(titles map[string]string) string {
	var out strings.Builder
	widest := 0
	for _, name := range l.names {
		widest = max(widest, len([]rune(name)))
	}
	for i, name := range l.names {
		mark := ' '
		if i == l.active {
			mark = '*'
		}
		fmt.Fprintln(&out, strings.TrimRight(fmt.Sprintf("%c %d  %-*s  %.50s", mark, i+1, widest, name, titles[name]), " "))
	}
	return out.String()
}
