package verify

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"
)

func sampleTree() fstest.MapFS {
	tree := fstest.MapFS{"go.mod": {Data: []byte("module example.com/m\n")}, "svc/go.mod": {Data: []byte("module example.com/service\n")}}
	for name := range strings.FieldsSeq(`tests/test_calc.py app/calc.py unit.py a_test.go a/a_test.go b/a/a_test.go svc/a/a_test.go src/lib.rs a.test.js lib.js
		Calc.java src/main/java/app/Calc.java src/test/java/app/CalcTest.java x.c sub/x.c sub/y.c`) {
		tree[name] = &fstest.MapFile{}
	}
	return tree
}

func describe(findings []Finding) string {
	var text strings.Builder
	for _, finding := range findings {
		text.WriteString("\n" + finding.String())
	}
	return text.String()
}

// The logs are the tools' own, less some frames of their libraries.
func TestEachPlaceHasItsOwnFailure(t *testing.T) {
	const pytest = `
tests/test_calc.py:5: assert (1 + 1) == 3
tests/test_calc.py:9: ZeroDivisionError: division by zero
app/calc.py:2: ZeroDivisionError: division by zero
app/calc.py:6: ValueError: invalid literal for int() with base 10: 'x'
tests/test_calc.py:12: RuntimeError: bad number
app/calc.py:8: RuntimeError: bad number
tests/test_calc.py:15: json.decoder.JSONDecodeError: Expecting property name enclosed in double quotes: line 1 column 2 (char 1)
tests/test_calc.py:20: Failed: not yet`
	for name, want := range map[string]string{
		"pytest-auto": pytest, "pytest-short": pytest,
		"unittest": `
unit.py:6: Odd: strange
unit.py:8: ZeroDivisionError: division by zero
app/calc.py:2: ZeroDivisionError: division by zero`,
		"go": `
a/a_test.go:5: got 2, want 3
b/a/a_test.go:6: panic: runtime error: index out of range [1] with length 0 [recovered, repanicked]
b/a/a_test.go:4: panic: runtime error: index out of range [1] with length 0 [recovered, repanicked]`,
		"cargo": `
src/lib.rs:1: index out of bounds: the len is 0 but the index is 0
src/lib.rs:5: index out of bounds: the len is 0 but the index is 0
src/lib.rs:3: assertion ` + "`left == right`" + ` failed`,
		"jest": `
a.test.js:3: ● sum
lib.js:1: TypeError: no text
a.test.js:7: TypeError: no text`,
		"node-spec": `
a.test.js:3: AssertionError [ERR_ASSERTION]: Expected values to be strictly equal:
lib.js:1: TypeError [Error]: no text
a.test.js:7: TypeError [Error]: no text
a.test.js:2: ✖ sum (2.592535ms)
a.test.js:6: ✖ parse (0.772377ms)`,
		"node-tap": `
a.test.js:2: not ok 1 - sum
a.test.js:3: Expected values to be strictly equal: 2 !== 3
a.test.js:6: not ok 3 - parse
lib.js:1: error: 'no text'
a.test.js:7: error: 'no text'`,
		"maven": `
src/main/java/app/Calc.java:3: java.lang.ArithmeticException: / by zero
src/test/java/app/CalcTest.java:5: java.lang.ArithmeticException: / by zero
src/test/java/app/CalcTest.java:4: java.lang.AssertionError: expected:<3> but was:<2>`,
		"maven-compile": `
src/main/java/app/Calc.java:3: cannot find symbol`,
	} {
		log, err := os.ReadFile("testdata/" + name + ".log")
		if err != nil {
			t.Fatal(err)
		}
		for _, text := range [...]string{string(log), strings.ReplaceAll(string(log), "\n", "\r\n")} {
			if got := describe(Findings(text, sampleTree(), "/w")); got != want {
				t.Errorf("%s gives:%s\nwant:%s", name, got, want)
			}
		}
	}
}

func TestANameMeansOneFileOrNone(t *testing.T) {
	for _, c := range []struct{ command, log, want string }{
		{"go test ./...", "a_test.go:1: bad\nFAIL\texample.com/m/gone\t0.1s", ""},
		{"go test ./...", "./a_test.go:1:1: bad\nFAIL\texample.com/m/a\t0.1s", "\na_test.go:1: bad"},
		{"cd svc && go test ./...", "a_test.go:1: bad\nFAIL\texample.com/service/a\t0.1s", "\nsvc/a/a_test.go:1: bad"},
		{"make", "make[1]: Entering directory '/w/sub'\nx.c:1:1: error: either\ny.c:1:1: error: bad", "\nsub/y.c:1: error: bad"},
	} {
		if got := describe(Findings(c.log, sampleTree(), "/w", foldersOf(c.command)...)); got != c.want {
			t.Errorf("%q gives %q, want %q", c.log, got, c.want)
		}
	}
}
