package setting

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

func (s *Settings) parseFlags(args []string) error {
	if len(args) == 0 {
		return nil
	}
	flags := pflag.NewFlagSet("nullray", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	byFlag := map[string]*Entry{}
	var names []string
	for _, e := range table {
		if e.Flag != "" {
			flags.StringP(e.Flag, e.Short, "", "")
			flags.Lookup(e.Flag).NoOptDefVal = e.Bare
			byFlag[e.Flag] = e
			names = append(names, "--"+e.Flag)
		}
	}
	err := flags.ParseAll(joinOptionalValues(args, byFlag), func(flag *pflag.Flag, text string) error {
		return s.setByFlag(byFlag[flag.Name], text)
	})
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		if hint := DidYouMean("--"+unknown.GetSpecifiedName(), names); hint != "" {
			return fmt.Errorf("%w%s", err, hint)
		}
	}
	if err != nil {
		return fmt.Errorf("%w; see nullray --help", err)
	}
	s.Args = flags.Args()
	return nil
}

func (s *Settings) setByFlag(e *Entry, text string) error {
	if text == "" {
		return fmt.Errorf("--%s needs a value", e.Flag)
	}
	if e.Repeat && s.Values[e.Key()].Source == Flag {
		text = s.Var(e.Key()) + repeatSeparator + text
	}
	s.offer(e.Key(), text, Flag)
	if on, _ := ParseBool(text); on {
		for _, implied := range e.Sets {
			s.offer(implied.Entry.Key(), implied.Value, Flag)
		}
	}
	return nil
}

// joinOptionalValues turns "--hunt oracle" into "--hunt=oracle": pflag takes an
// optional value only after "=".
func joinOptionalValues(args []string, byFlag map[string]*Entry) (joined []string) {
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if arg == "--" {
			return append(joined, args[i:]...)
		}
		name, isLong := strings.CutPrefix(arg, "--")
		if e := byFlag[name]; isLong && e != nil && e.Bare != "" && i+1 < len(args) && e.takes(args[i+1]) {
			i++
			arg += "=" + args[i]
		}
		joined = append(joined, arg)
	}
	return joined
}

// takes reports whether the argument after a flag is its optional value.
func (e *Entry) takes(next string) bool {
	return e == Resume.Entry && !strings.HasPrefix(next, "-") || slices.Contains(e.Choices, strings.ToLower(next))
}
