package setting

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/joho/godotenv"

	"nullray/profiles/userfile"
)

func (s *Settings) readEnvFile() error {
	if s.Dirs.Config == "" {
		return nil
	}
	text, err := userfile.ReadText(s.Dirs.EnvFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return s.parseEnvFile(text)
}

// parseEnvFile goes line by line so that an error can give the line's number
// without quoting it: the line may hold a key.
func (s *Settings) parseEnvFile(text string) error {
	s.envLines, s.filed = map[string]int{}, &Settings{Values: map[string]Value{}}
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		name, value, err := s.parseEnvLine(line)
		if err != nil {
			return fmt.Errorf("%s:%d: %w", s.Dirs.EnvFile(), i+1, err)
		}
		if s.Values[name].Source <= EnvFile {
			delete(s.Values, name) // a later line wins, also an empty one
			s.envLines[name] = i + 1
		}
		s.offer(name, value, EnvFile)
		delete(s.filed.Values, name)
		s.filed.offer(name, value, EnvFile)
	}
	return nil
}

func (s *Settings) parseEnvLine(line string) (name, value string, err error) {
	// godotenv drops a variable that the file does not define, so "$" is kept from it.
	const dollar = "\uE000"
	pairs, err := godotenv.Unmarshal(strings.ReplaceAll(line, "$", dollar))
	_, written, _ := strings.Cut(line, "=")
	for name, value = range pairs {
		value = strings.ReplaceAll(value, dollar, "$")
	}
	if err != nil || len(pairs) != 1 || name == "" || strings.ContainsAny(name, " \t") {
		return "", "", errors.New("write one NAME=value on a line, and close its quotes")
	}
	if upper := strings.ToUpper(name); strings.HasPrefix(upper, Prefix) || strings.HasSuffix(upper, "_API_KEY") {
		name = upper
	}
	if strings.HasPrefix(strings.TrimSpace(written), "'") {
		return name, value, nil
	}
	if slip := envSlip(value); slip != "" {
		return "", "", fmt.Errorf("%s %s; if that is meant, put the value in single quotes", name, slip)
	}
	value = os.Expand(value, func(variable string) string {
		if s.Var(variable) == "" {
			err = fmt.Errorf("%s uses a $variable that is not set; put the value in single quotes if the $ is literal", name)
		}
		return s.Var(variable)
	})
	return name, value, err
}

// envSlip names what a shell or a word processor has left in a value, which would be taken as it stands.
func envSlip(value string) string {
	switch {
	case strings.Contains(value, "$(") || strings.Contains(value, "`"):
		return "holds a command, but this file runs none"
	case strings.IndexAny(value, "“”„‘’") == 0:
		return "has curly quotes"
	case strings.HasSuffix(value, ";"):
		return "ends with a semicolon"
	case strings.Contains(value, " "+Prefix):
		return "is followed by another setting, which needs a line of its own"
	}
	return ""
}
