package source

import (
	"path"
	"regexp"
	"slices"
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
	kind LandmarkKind
	// hints spare most lines the expression.
	hints []string
	*regexp.Regexp
}

var landmarkPatterns = sync.OnceValue(func() []pattern {
	return []pattern{
		{Route, []string{`"/`, `'/`, "`/", "Mapping", "path(", "url(", "oute", "[Http", "expose", "resource", "HandleFunc", "export "}, regexp.MustCompile(
			`(?i)^(?:@|#\[)[\w.]*(?:route|get|post|put|patch|delete|mapping|expose|path|api_view)\b|^\[(?:Http|Route)|\.(?:handlefunc|add_url_rule|add_?route|add_resource)\(` +
				`|(?:\.|::|^)(?:get|post|put|patch|delete|all|use|route|handle|group|mount)[( ]\s*(?:\w+, )?["'\x60]/|^(?:re_)?(?:path|url)\(r?["']|^resources? :` +
				`|^export (?:async )?(?:function|const) (?-i:GET|POST|PUT|PATCH|DELETE|loader|action)\b`)},
		{Entry, []string{"main", "isten", "$_", "do_", "ServeHTTP", "createServer", "ResponseWriter", "request"}, regexp.MustCompile(
			`^(?:func|fn|int|async fn|public static void) main\(|^if __name__ == .__main__|\.(?:listen|ListenAndServe(?:TLS)?|createServer)\(|\$_(?:GET|POST|REQUEST)\[` +
				`|^def do_[A-Z]+\(|^func .*http\.ResponseWriter|^(?:async )?def \w+\((?:self, )?request\b`)},
		{Guard, []string{"uth", "required", "ermission", "csrf", "CSRF", "iddleware", "before_", "anitiz", "Secured", "Guard"}, regexp.MustCompile(
			`(?i)^@\w*(?:required|authori[sz]e|permission|secured|guards|csrf)|^(?:skip_)?before_(?:action|request)\b|\.use\(\w*(?:auth|csrf|helmet|session)` +
				`|^(?:export )?(?:async )?(?:def|func|function|fn|class)\b[^{=]*?\b\w*(?:authenticat|authori[sz]|require_?(?:auth|login|admin)|csrf|middleware|saniti[sz]e|permission)`)},
	}
})

var importPatterns = sync.OnceValue(func() (p struct{ quoted, dotted, template *regexp.Regexp }) {
	p.quoted = regexp.MustCompile(`(?:^(?:#include|import|export .* from|\} from|require\w*|include\w*)\b[^"']*|require\(|import\(|^(?:[\w.]+ )?)["']([\w@./~-]+)["'];?\)?;?$|(?:require|import)\(["']([\w@./~-]+)["']`)
	p.dotted = regexp.MustCompile(`^(?:from ([\w.]+) import \(?([\w, ]*)|(?:pub )?(?:import|use|mod|using) (?:static )?([\w.:\\]+))`)
	p.template = regexp.MustCompile(`["']([\w./-]+)\.(?:html|tmpl|gohtml|j2|jinja2?|ejs|hbs|twig|erb|pug|njk)["']|render\(["']([\w./-]+)["']`)
	return p
})

// outline finds what a file imports, as paths without extensions, and its landmarks.
func outline(file *File) {
	if !IsCode(file.Path) || IsTest(file.Path) {
		return
	}
	number := 0
	for line := range strings.Lines(string(file.Text)) {
		line, number = strings.TrimSpace(line), number+1
		if len(line) > longestLine {
			continue
		}
		if len(file.Imports) < maxImports {
			file.Imports = append(file.Imports, importsIn(line)...)
		}
		for _, p := range landmarkPatterns() {
			if len(file.Landmarks) < maxLandmarks && hasAny(line, p.hints...) && p.MatchString(line) {
				file.Landmarks = append(file.Landmarks, Landmark{p.kind, number, line})
				break
			}
		}
	}
}

func hasAny(line string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(line, part) })
}

func importsIn(line string) (paths []string) {
	p := importPatterns()
	if hasAny(line, "render", "emplate", ".html", "extends") {
		if found := p.template.FindStringSubmatch(line); found != nil {
			return []string{found[1] + found[2]}
		}
	}
	if strings.HasSuffix(line, `"`) || hasAny(line, "import", "require", "include", " from ") {
		if found := p.quoted.FindStringSubmatch(line); found != nil {
			name := strings.TrimSuffix(found[1]+found[2], "/")
			if IsCode(name) {
				name = moduleOf(name)
			}
			return []string{name}
		}
	}
	if !hasAny(line[:min(len(line), len("pub use "))], "from ", "import ", "use ", "mod ", "using ") {
		return nil
	}
	found := p.dotted.FindStringSubmatch(line)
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
