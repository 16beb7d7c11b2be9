package source

import (
	"path"
	"regexp"
	"strings"
	"sync"
)

// LandmarkKind is what a Landmark is.
type LandmarkKind string

// The kinds.
const (
	Entry LandmarkKind = "entry"
	Route LandmarkKind = "route"
	Guard LandmarkKind = "guard"
)

// Landmark is a line where input enters, or is checked.
type Landmark struct {
	Kind LandmarkKind
	Line int
	Text string
}

const (
	maxLandmarks = 12
	maxImports   = 200
	longestLine  = 300
)

type pattern struct {
	kind  LandmarkKind
	hints hintSet
	*regexp.Regexp
}

// outliner holds the expressions, each with hints that spare most lines from it.
type outliner struct {
	hints                    hintTable
	landmarks                []pattern
	quoted, dotted, template pattern
}

var theOutliner = sync.OnceValue(func() *outliner {
	o := &outliner{}
	o.landmarks = landmarkPatterns(&o.hints)
	o.addImportPatterns()
	return o
})

func landmarkPatterns(hints *hintTable) []pattern {
	return []pattern{
		{Route, hints.add(`"/`, `'/`, "`/", "Mapping", "path(", "url(", "oute", "[Http", "expose", "resource", "HandleFunc", "export "), regexp.MustCompile(
			`(?i)^(?:@|#\[)[\w.]*(?:route|get|post|put|patch|delete|mapping|expose|path|api_view)\b|^\[(?:Http|Route)|\.(?:handlefunc|add_url_rule|add_?route|add_resource)\(` +
				`|(?:\.|::|^)(?:get|post|put|patch|delete|all|use|route|handle|group|mount)[( ]\s*(?:\w+, )?["'\x60]/|^(?:re_)?(?:path|url)\(r?["']|^resources? :` +
				`|^export (?:async )?(?:function|const) (?-i:GET|POST|PUT|PATCH|DELETE|loader|action)\b`)},
		{Entry, hints.add("main", "isten", "$_", "do_", "ServeHTTP", "createServer", "ResponseWriter", "request"), regexp.MustCompile(
			`^(?:func|fn|int|async fn|public static void) main\(|^if __name__ == .__main__|\.(?:listen|ListenAndServe(?:TLS)?|createServer)\(|\$_(?:GET|POST|REQUEST)\[` +
				`|^def do_[A-Z]+\(|^func .*http\.ResponseWriter|^(?:async )?def \w+\((?:self, )?request\b`)},
		{Guard, hints.add("uth", "required", "ermission", "csrf", "CSRF", "iddleware", "before_", "anitiz", "Secured", "Guard"), regexp.MustCompile(
			`(?i)^@\w*(?:required|authori[sz]e|permission|secured|guards|csrf)|^(?:skip_)?before_(?:action|request)\b|\.use\(\w*(?:auth|csrf|helmet|session)` +
				`|^(?:export )?(?:async )?(?:def|func|function|fn|class)\b[^{=]*?\b\w*(?:authenticat|authori[sz]|require_?(?:auth|login|admin)|csrf|middleware|saniti[sz]e|permission)`)},
	}
}

func (o *outliner) addImportPatterns() {
	o.quoted.hints = o.hints.add("import", "require", "include", " from ")
	o.quoted.Regexp = regexp.MustCompile(`(?:^(?:#include|import|export .* from|\} from|require\w*|include\w*)\b[^"']*|require\(|import\(|^(?:[\w.]+ )?)["']([\w@./~-]+)["'];?\)?;?$|(?:require|import)\(["']([\w@./~-]+)["']`)
	o.dotted.hints = o.hints.add("from ", "import ", "use ", "mod ", "using ")
	o.dotted.Regexp = regexp.MustCompile(`^(?:from ([\w.]+) import \(?([\w, ]*)|(?:pub )?(?:import|use|mod|using) (?:static )?([\w.:\\]+))`)
	o.template.hints = o.hints.add("render", "emplate", ".html", "extends")
	o.template.Regexp = regexp.MustCompile(`["']([\w./-]+)\.(?:html|tmpl|gohtml|j2|jinja2?|ejs|hbs|twig|erb|pug|njk)["']|render\(["']([\w./-]+)["']`)
}

// outline finds what a file imports, as paths without extensions, and its landmarks.
func outline(file *File) {
	if !IsCode(file.Path) || IsTest(file.Path) {
		return
	}
	o, number := theOutliner(), 0
	for line := range strings.Lines(string(file.Text)) {
		line, number = strings.TrimSpace(line), number+1
		if len(line) > longestLine {
			continue
		}
		hints := o.hints.in(line)
		if len(file.Imports) < maxImports {
			file.Imports = append(file.Imports, o.importsIn(line, hints)...)
		}
		for _, p := range o.landmarks {
			if len(file.Landmarks) < maxLandmarks && hints&p.hints != 0 && p.MatchString(line) {
				file.Landmarks = append(file.Landmarks, Landmark{p.kind, number, line})
				break
			}
		}
	}
}

func (o *outliner) importsIn(line string, hints hintSet) (paths []string) {
	if hints&o.template.hints != 0 && strings.ContainsAny(line, `"'`) {
		if found := o.template.FindStringSubmatch(line); found != nil {
			return []string{found[1] + found[2]}
		}
	}
	if strings.HasSuffix(line, `"`) || hints&o.quoted.hints != 0 && strings.ContainsAny(line, `"'`) {
		if found := o.quoted.FindStringSubmatch(line); found != nil {
			name := strings.TrimSuffix(found[1]+found[2], "/")
			if IsCode(name) {
				name = moduleOf(name)
			}
			return []string{name}
		}
	}
	if hints&o.dotted.hints == 0 || o.hints.in(line[:min(len(line), len("pub use "))])&o.dotted.hints == 0 {
		return nil
	}
	found := o.dotted.FindStringSubmatch(line)
	if found == nil {
		return nil
	}
	module := strings.Trim(strings.NewReplacer("::", "/", ".", "/", `\`, "/").Replace(found[1]+found[3]), "/")
	// The last word may be a module, or a thing in one.
	paths = []string{module, path.Dir(module)}
	for name := range strings.FieldsSeq(strings.ReplaceAll(found[2], ",", " ")) {
		paths = append(paths, path.Join(module, name))
	}
	return paths
}
