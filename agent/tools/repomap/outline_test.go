package repomap

import "testing"

func TestOutline(t *testing.T) {
	for file, text := range map[string]string{
		"a.go":   "x := Other()\nfunc (s *T[K]) Wanted(a int) {\r\n",
		"a.py":   "other = 1\n    async def Wanted(self):\n",
		"a.rs":   "let other = 1;\npub(crate) async fn Wanted() {\n",
		"a.TS":   "const other = 1\nexport default class Wanted {\n",
		"a.js":   "other()\nconst Wanted = async () => {\n",
		"a.java": "    return other(1);\n    public static List<String> Wanted(int a) {\n",
		"a.c":    "    other(1);\nstatic const char *Wanted(void)\n",
		"a.rb":   "other\n  def self.Wanted\n",
		"a.sh":   "other arg\nWanted() {\n",
	} {
		if found := outline(patternFor(file), text); len(found) != 1 || found[0].name != "Wanted" || found[0].line != 2 {
			t.Errorf("%s: %+v", file, found)
		}
	}
}
