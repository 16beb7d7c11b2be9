package charset

import (
	"strings"
	"unicode"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// named knows the names of iconv, git and EditorConfig. The web's index of names will
// not do: it takes Latin-1 for Windows-1252, and so would write bytes that Latin-1 lacks.
func named(name string) Charset {
	key, marked := strings.CutSuffix(simplify(name), "bom")
	unicodeForm := func(e encoding.Encoding, bom string) Charset {
		// Git wants a BOM where the name gives no byte order.
		if !marked && key != "utf16" && key != "utf32" {
			bom = ""
		}
		return Charset{encoding: e, wide: e != nil, BOM: bom}
	}
	switch key {
	case "", "utf8":
		return unicodeForm(nil, "\xef\xbb\xbf")
	case "utf16", "utf16le", "ucs2le":
		return unicodeForm(utf.UTF16(utf.LittleEndian, utf.IgnoreBOM), "\xff\xfe")
	case "utf16be", "ucs2be":
		return unicodeForm(utf.UTF16(utf.BigEndian, utf.IgnoreBOM), "\xfe\xff")
	case "utf32", "utf32le":
		return unicodeForm(utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM), "\xff\xfe\x00\x00")
	case "utf32be":
		return unicodeForm(utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM), "\x00\x00\xfe\xff")
	}
	e := legacy(key)
	return Charset{encoding: e, Unsupported: e == nil}
}

func legacy(key string) encoding.Encoding {
	switch key {
	case "shiftjis", "sjis", "932", "31j", "mskanji":
		return japanese.ShiftJIS
	case "eucjp":
		return japanese.EUCJP
	case "euckr", "949", "uhc":
		return korean.EUCKR
	case "gbk", "gb2312", "euccn", "936":
		return simplifiedchinese.GBK
	case "gb18030":
		return simplifiedchinese.GB18030
	case "big5", "950":
		return traditionalchinese.Big5
	case "latin1":
		return charmap.ISO8859_1
	case "latin2":
		return charmap.ISO8859_2
	case "latin5":
		return charmap.ISO8859_9
	case "latin9":
		return charmap.ISO8859_15
	case "macroman":
		return charmap.Macintosh
	}
	for _, e := range charmap.All {
		if table, ok := e.(*charmap.Charmap); ok && simplify(table.String()) == key {
			return table
		}
	}
	return nil
}

// simplify makes one name of "Windows-1252", "cp1252" and "Windows 1252".
func simplify(name string) string {
	name = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
	for _, maker := range [...]string{"windows", "ibm", "codepage", "cp"} {
		name = strings.TrimPrefix(name, maker)
	}
	return name
}
