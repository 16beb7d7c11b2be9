package setting

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// Rule grants a host, or with a Method only some HTTP requests to it.
type Rule struct {
	Host   Host
	Method string
	// Path is empty for all. It covers what lies below it, and is spelt as a Request's.
	Path string
}

// HostGrant is a Rule, and the setting, profile or answer that gave it.
type HostGrant struct {
	Rule
	Origin string
}

// Request is an HTTP request as rules judge it.
type Request struct {
	// Method has more words if the request does more than that method says, and then no rule admits it.
	Method string
	// Path has each segment escaped by url.PathEscape. It is empty if servers may read it in several ways.
	Path string
	// GitFetch marks a POST that only asks a git server for objects.
	GitFetch bool
}

// Download is the method of a rule for downloads.
const Download = "GET"

var ruleMethods = []string{Download, "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}

// ParseRule reads HOST, METHOD HOST or METHOD HOST/PATH.
func ParseRule(text string) (rule Rule, err error) {
	words := strings.Fields(text)
	if len(words) != 2 {
		rule.Host, err = ParseHost(text)
		return rule, err
	}
	rule.Method = strings.ToUpper(words[0])
	if !slices.Contains(ruleMethods, rule.Method) {
		return Rule{}, fmt.Errorf("%q is not a host, nor one of %s before a host; put commas between hosts", text, strings.Join(ruleMethods, ", "))
	}
	rule.Host, err = ParseHost(words[1]) // a range has a slash too
	if err == nil {
		return rule, nil
	}
	target := words[1]
	if scheme, rest, isURL := strings.Cut(target, "://"); isURL && !strings.Contains(scheme, "/") {
		target = rest
	}
	host, path, _ := strings.Cut(target, "/")
	rule.Host, err = ParseHost(host)
	if err != nil {
		return Rule{}, err
	}
	for segment := range strings.SplitSeq(strings.TrimRight(path, "/*"), "/") {
		plain, err := url.PathUnescape(segment)
		if err != nil || strings.ContainsAny(segment, "?#*\\") || plain == "." || plain == ".." {
			return Rule{}, fmt.Errorf("%q has no plain path; give one such as /v1/search, which covers all below it, with no query or pattern", text)
		}
		if plain != "" {
			rule.Path += "/" + url.PathEscape(plain)
		}
	}
	// Only an address and a number could be read as a range.
	if _, err := ParseHost(rule.Host.String() + rule.Path); err == nil && rule.Path != "" {
		return Rule{}, fmt.Errorf("%q could be a range of addresses; give the port too", text)
	}
	return rule, nil
}

func (r Rule) String() string { return strings.TrimSpace(r.Method + " " + r.Host.String() + r.Path) }

// Whole reports whether the rule opens its host to anything, be it HTTP or not.
func (r Rule) Whole() bool { return r.Method == "" }

// Admits reports whether the rule lets a request to its host through.
func (r Rule) Admits(request Request) bool {
	downloads := request.Method == "HEAD" || request.GitFetch
	byMethod := r.Method == request.Method || r.Method == Download && downloads
	byPath := r.Path == "" || strings.HasPrefix(request.Path+"/", r.Path+"/")
	return r.Whole() || byMethod && byPath
}

// Includes reports whether the rule grants all that another does.
func (r Rule) Includes(other Rule) bool {
	return (r.Host == other.Host || r.Host.Covers(other.Host)) && r.Admits(Request{Method: other.Method, Path: other.Path})
}

// ParseHostGrants reads rules that have one origin.
func ParseHostGrants(texts []string, origin string) (grants []HostGrant, err error) {
	for _, text := range texts {
		rule, err := ParseRule(text)
		if err != nil {
			return nil, err
		}
		grants = append(grants, HostGrant{rule, origin})
	}
	return grants, nil
}
