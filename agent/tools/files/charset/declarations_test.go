package charset

import (
	"os"
	"path/filepath"
	"testing"
)

func TestDeclarations(t *testing.T) {
	root := t.TempDir()
	for name, text := range map[string]string{
		".editorconfig":          "[*]\ncharset = above",
		"r/.git/info/attributes": "private.txt working-tree-encoding=private",
		"r/.gitattributes": "\ufeff*.txt text working-tree-encoding=top\r\n# *.md working-tree-encoding=no\r\n[attr]jp working-tree-encoding=macro\r\n" +
			"*.jp jp\r\n\"a b\" working-tree-encoding=quoted\r\n/only working-tree-encoding=anchored\r\n{x} working-tree-encoding=braces",
		"r/sub/.gitattributes": "*.txt\tworking-tree-encoding=nested\noff.txt -working-tree-encoding",
		"r/.editorconfig":      "\ufeffRoot = TRUE\r\n[*.{c,h}]\r\nCharset = Editor ; why\r\n[lib/**.js]\r\ncharset=deep\r\n[a.txt]\r\ncharset=loses",
		"r/sub/.editorconfig":  "[*.h]\ncharset = unset",
	} {
		path := filepath.Join(root, name)
		_ = os.MkdirAll(filepath.Dir(path), 0o700)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	declared := &Declarations{Open: os.Open}
	for path, want := range map[string]string{
		"a.txt": "top", "new/folder/a.txt": "top", "sub/a.txt": "nested", "sub/off.txt": "", "sub/private.txt": "private",
		"a.md": "", "a.jp": "macro", "a b": "quoted", "only": "anchored", "sub/only": "", "{x}": "braces", "x": "",
		"sub/a.c": "editor", "sub/a.h": "", "lib/a.js": "deep", "lib/x/y/a.js": "deep", "a.js": "", "../a": "above",
	} {
		if got, _ := declared.find(filepath.Join(root, "r", path)); got != want {
			t.Errorf("%s is %q, want %q", path, got, want)
		}
	}
}

func TestNames(t *testing.T) {
	for name, want := range map[string]string{
		"ISO-8859-1": "\xe9", "latin-1": "\xe9", "Windows-1252": "\xe9", "CP1250": "\xe9", "cp437": "\x82", "IBM850": "\x82", "cp858": "\x82",
		"iso8859_15": "\xe9", "MacRoman": "\x8e", "GBK": "\xa8\xa6", "utf-8": "é", "UTF-16LE-BOM": "\xe9\x00", "utf-32be": "\x00\x00\x00\xe9",
	} {
		if got, err := named(name).encode([]byte("é")); string(got) != want {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func FuzzDeclarations(f *testing.F) {
	f.Add("\"a\\tb\" working-tree-encoding=x\n[**.{a,b}]\ncharset=y")
	f.Fuzz(func(_ *testing.T, text string) {
		rules, _ := parseEditorConfig(text)
		lastMatch(append(rules, parseAttributes(text)...), "a/b.c", nil)
	})
}
