package permit

import (
	"errors"
	"strings"
	"unicode"

	"nullray/agent"
)

// tidyDenial mends or refuses the slips of hand and paste after which a deny rule would
// still parse, but match nothing. In an allow rule they cost only a prompt.
func tidyDenial(family agent.Family, scope string) (string, error) {
	scope = strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Zs, r) {
			return ' '
		}
		return r
	}, scope)
	if strings.ContainsAny(scope, "“”„") || strings.ContainsFunc(scope, func(r rune) bool { return unicode.Is(unicode.Cf, r) }) {
		return "", errors.New("it has a curly quote or an invisible character; type it again, or put ? in that place")
	}
	if family != agent.Bash {
		if strings.IndexAny(scope, `"'‘`) == 0 || strings.Contains(scope, ", ") || strings.Contains(scope, `\*`) || strings.HasSuffix(scope, ":*") {
			return "", errors.New("give one pattern a rule, with / and without quotes, such as src/** or *.pem")
		}
		return scope, nil
	}
	if at := strings.LastIndexByte(scope, ':'); at >= 0 && strings.TrimSpace(scope[at+1:]) == "*" {
		scope = scope[:at] + ":*"
	}
	if program, _, _ := strings.Cut(strings.TrimSuffix(scope, ":*"), " "); strings.ContainsAny(program, ":,‘’") {
		return "", errors.New("name one command, with spaces between its words, such as Bash(git push:*)")
	}
	return scope, nil
}
