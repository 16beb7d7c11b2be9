package scripted

import (
	"hash/crc32"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
)

// embeddings counts hashed words, so texts that share words lie close together.
func embeddings(body []byte) object {
	const dimensions = 64
	var data []object
	for i, input := range gjson.GetBytes(body, "input").Array() {
		vector := make([]float32, dimensions)
		for word := range strings.FieldsFuncSeq(strings.ToLower(input.Str), func(r rune) bool { return !unicode.IsLetter(r) }) {
			vector[crc32.ChecksumIEEE([]byte(word))%dimensions]++
		}
		data = append(data, object{"index": i, "embedding": vector})
	}
	return object{"data": data}
}
