package profiles

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/joho/godotenv"
)

func (s *Settings) readEnvFile() error {
	if s.Dirs.Config == "" {
		return nil
	}
	text, err := ReadText(s.Dirs.EnvFile())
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
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		name, value, err := s.parseEnvLine(line)
		if err != nil {
			return fmt.Errorf("%s:%d: %w", s.Dirs.EnvFile(), i+1, err)
		}
		s.Offer(name, value, EnvFile)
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
	if upper := strings.ToUpper(name); strings.HasPrefix(upper, prefix) || strings.HasSuffix(upper, "_API_KEY") {
		name = upper
	}
	if strings.HasPrefix(strings.TrimSpace(written), "'") {
		return name, value, nil
	}
	value = os.Expand(value, func(variable string) string {
		if s.Var(variable) == "" {
			err = fmt.Errorf("%s uses a $variable that is not set; put the value in single quotes if the $ is literal", name)
		}
		return s.Var(variable)
	})
	return name, value, err
}
