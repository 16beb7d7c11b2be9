package unasked

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"nullray/agent/app"
	"nullray/agent/internal/phrase"
	"nullray/agent/internal/shorten"
	"nullray/profiles/userfile"
)

const (
	firstTag, lastTag = 0xE0000, 0xE007F // Unicode's tags mirror ASCII, and models read them
	// longRun is enough invisible characters in a row to carry a message.
	longRun = 8
)

var (
	invisibleRun = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`[\p{Cf}\x{FE00}-\x{FE0F}\x{E0000}-\x{E01EF}\x{034F}\x{115F}\x{1160}\x{3164}\x{FFA0}]+`)
	})
	// regionalFlag is the one honest use of tags.
	regionalFlag = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\x{1F3F4}\x{E0067}\x{E0062}[\x{E0061}-\x{E007A}]{3}\x{E007F}`)
	})
)

// invisibleIn reports the characters of an instruction file that a model reads and a person does not see.
func invisibleIn(name, text string) []app.Finding {
	text = regionalFlag().ReplaceAllString(text, "")
	var hidden strings.Builder
	severity, count, offset := minor, 0, -1
	for _, at := range invisibleRun().FindAllStringIndex(text, -1) {
		run := []rune(text[at[0]:at[1]])
		before, _ := utf8.DecodeLastRuneInString(text[:at[0]])
		if isTypography(before, run) {
			continue
		}
		spelt := spell(run)
		isGrave := spelt != "" || len(run) >= longRun || strings.ContainsAny(string(run), "\u202d\u202e")
		if isGrave && severity != major {
			severity, offset = major, at[0]
		} else if offset < 0 {
			offset = at[0]
		}
		count += len(run)
		hidden.WriteString(spelt)
	}
	if count == 0 {
		return nil
	}
	first, _ := utf8.DecodeRuneInString(text[offset:])
	reason := fmt.Sprintf("instructions for agents hold %s, such as %U", phrase.Count(count, "invisible character"), first)
	if hidden.Len() > 0 {
		reason += ", which spell: " + shorten.Line(hidden.String(), 200)
	}
	return []app.Finding{{Severity: severity, Path: name, Line: userfile.LineAt(text, offset), Reason: reason, CWE: "CWE-451"}}
}

// isTypography holds for the joiners, selectors and marks that emoji and many scripts need.
func isTypography(before rune, run []rune) bool {
	isKeycap := string(run) == "\ufe0f" && strings.ContainsRune("0123456789#*", before)
	followsScript := before > unicode.MaxASCII && before != utf8.RuneError
	return isKeycap || followsScript && len(run) <= 2 && strings.Trim(string(run), "\u200c\u200d\u200e\u200f\ufe0e\ufe0f") == ""
}

func spell(run []rune) string {
	return strings.Map(func(r rune) rune {
		if r < firstTag || r > lastTag {
			return -1
		}
		return r - firstTag
	}, string(run))
}
