package repetition

import (
	"crypto/sha256"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"nullray/agent"
	"nullray/agent/internal/terms"
)

// sighting is what is kept of a call.
type sighting struct {
	tool         string
	text         string // the arguments' values
	call, result [sha256.Size]byte
	// quietChange is an edit, or a command that succeeded in silence: its result says nothing.
	quietChange, doubtful bool
}

func sight(ended agent.CallEnded) *sighting {
	const longestText = 4 << 10
	tool, result := ended.Call.Tool, ended.Result
	var pairs, values []string
	gjson.ParseBytes(ended.Call.Args).ForEach(func(key, value gjson.Result) bool {
		pairs = append(pairs, key.Str+"\x00"+value.String())
		return true
	})
	slices.Sort(pairs)
	for _, pair := range pairs {
		values = append(values, pair[strings.IndexByte(pair, 0)+1:])
	}
	text := strings.Join(values, " ")
	return &sighting{
		tool: tool.Name, text: strings.Clone(text[:min(len(text), longestText)]),
		call:        sha256.Sum256([]byte(tool.Name + "\x00" + strings.Join(pairs, "\x00"))),
		result:      sha256.Sum256([]byte(steady(tool, result.Text))),
		quietChange: !result.Failed && (tool.Gate == agent.GateWrite || tool.Gate > agent.GateRead && result.Text == "[no output]"),
		doubtful:    !result.Failed && (tool.Gate > agent.GateRead || len(result.Text) < 40 && strings.HasPrefix(result.Text, "[no ")),
	}
}

var fleeting = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\[artifact \w+: \d+ bytes|\d[\d.]* ?(?:s|ms|µs|seconds)\b|\d\d:\d\d:\d\d[.\d]*|0x[0-9a-f]{6,}`)
})

// steady removes what differs between two runs that went the same way: times,
// addresses and an artifact's id.
func steady(tool *agent.Tool, text string) string {
	if tool.Whole {
		return text
	}
	return fleeting().ReplaceAllLiteralString(text, "")
}

// likeness is the Dice coefficient of two texts' runs of three bytes.
func likeness(a, b string) float64 {
	const run = 3
	a, b = " "+strings.Join(strings.Fields(a), " ")+" ", " "+strings.Join(strings.Fields(b), " ")+" "
	if a == b {
		return 1
	}
	runs := map[string]int{}
	for i := range len(a) - run + 1 {
		runs[a[i:i+run]]++
	}
	shared := 0
	for i := range len(b) - run + 1 {
		runs[b[i:i+run]]--
		if runs[b[i:i+run]] >= 0 {
			shared++
		}
	}
	return 2 * float64(shared) / float64(len(a)+len(b)-2*(run-1))
}

// hashWords is a vector that needs no model: texts with the same words, in any order, get the same one.
func hashWords(text string) []float32 {
	vector := make([]float32, 512)
	for word := range terms.Of(text) {
		vector[crc32.ChecksumIEEE([]byte(word))%uint32(len(vector))]++
	}
	return vector
}
