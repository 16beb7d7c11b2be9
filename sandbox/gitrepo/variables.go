package gitrepo

import (
	"strconv"
	"strings"

	"nullray/sandbox/gitconfig"
)

// exported gives the user's GIT_ variables as the settings that they stand for, as far as those run something.
func exported(variables map[string]string) (settings gitconfig.File) {
	for _, name := range [...]string{"GIT_SSH", "GIT_SSH_COMMAND", "GIT_ASKPASS", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR", "GIT_PAGER", "GIT_EXTERNAL_DIFF"} {
		settings = append(settings, entryOf("core.editor", variables[name])) // each is a command line, as that is
	}
	settings = append(settings, entryOf("init.templatedir", variables["GIT_TEMPLATE_DIR"]))
	for i := 0; variables["GIT_CONFIG_KEY_"+strconv.Itoa(i)] != ""; i++ {
		settings = append(settings, entryOf(variables["GIT_CONFIG_KEY_"+strconv.Itoa(i)], variables["GIT_CONFIG_VALUE_"+strconv.Itoa(i)]))
	}
	for _, pair := range splitCommands(variables["GIT_CONFIG_PARAMETERS"])[0] {
		key, value, _ := strings.Cut(pair, "=")
		settings = append(settings, entryOf(key, value))
	}
	return settings
}

// entryOf takes a key such as filter.lfs.clean.
func entryOf(key, value string) gitconfig.Entry {
	section, rest, _ := strings.Cut(key, ".")
	last := strings.LastIndexByte(rest, '.')
	return gitconfig.Entry{Section: strings.ToLower(section), Subsection: rest[:max(last, 0)], Name: strings.ToLower(rest[last+1:]), Value: value}
}
