package model

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"nullray/agent/internal/forward"
	"nullray/agent/internal/shorten"
	"nullray/jail/wire"
	"nullray/profiles/providers"
	"nullray/profiles/setting"
)

// Error is a provider's failure, as one line that ends with the fix.
type Error struct {
	Provider string
	Status   int    // zero if the failure had none
	Message  string // the provider's own words

	what, fix                        string
	transient, unreachable, overflow bool
	// busy is set if the provider works, but has no room for the request just now.
	busy       bool
	retryAfter *time.Duration
}

func (e *Error) cause() string {
	return e.Provider + " " + e.what + when(e.Message != "", ": "+e.Message)
}

func (e *Error) Error() string { return e.cause() + when(e.fix != "", "; "+e.fix) }

// Is matches ErrContextOverflow.
func (e *Error) Is(target error) bool { return e.overflow && target == ErrContextOverflow }

func (s server) checkBase() string {
	return "check " + cmp.Or(s.info.BaseFrom, "the network and HTTPS_PROXY")
}

func (s server) brokenError(what string) error {
	return &Error{Provider: s.provider.ID, what: what, transient: true}
}

func (s server) foreignError() error {
	return &Error{Provider: s.provider.ID, Status: http.StatusOK, what: "at " + s.info.Where + " does not answer like a model server", fix: s.checkBase()}
}

func (s server) networkError(err error) error {
	e := &Error{Provider: s.provider.ID, what: "at " + s.info.Where + " failed", Message: err.Error(), transient: true}
	network, _ := errors.AsType[*forward.NetworkError](err)
	switch {
	case errors.Is(err, errWebPage):
		return s.foreignError()
	case errors.Is(err, errSilent):
		e.what, e.Message, e.fix = "was "+err.Error(), "", "raise NULLRAY_HTTP_TIMEOUT if it is only slow"
	case network != nil && network.Unreachable:
		e.what, e.fix, e.unreachable = "cannot be reached at "+s.info.Where, when(s.info.Loopback, "start it, or ")+s.checkBase(), true
	case mentions(e.Message, "tls:", "x509:"):
		e.fix, e.transient = s.checkBase()+", and SSL_CERT_FILE for a private CA", false
	case errors.Is(err, errTooLong), errors.Is(err, wire.ErrClosed), mentions(e.Message, "past the limit"):
		e.transient = false
	}
	return e
}

func (s server) statusError(status int, header http.Header, body string) error {
	e := &Error{Provider: s.provider.ID, Status: status, Message: providerMessage(body), what: fmt.Sprintf("answered %d", status)}
	e.retryAfter = RetryAfter(header, time.Now())
	e.classify(body, status == http.StatusRequestTimeout || status == http.StatusConflict || status == http.StatusTooManyRequests ||
		status >= 500 && status != http.StatusNotImplemented)
	// Anthropic and OpenAI can say outright whether a retry is of use.
	if advice := header.Get("X-Should-Retry"); advice != "" {
		e.transient = advice == "true" && !e.overflow
		e.busy = e.busy && e.transient
	}
	switch {
	case e.transient, e.overflow:
	case status/100 == 3:
		e.what, e.Message = "redirects to "+quoteLine(header.Get("Location"))+", and a key follows no redirect", ""
		e.fix = "set " + cmp.Or(s.info.BaseFrom, setting.BaseURL.Name) + " to the final address"
	case status == http.StatusUnauthorized && s.info.KeyFrom == "":
		e.what, e.fix = "wants a key (401)", "set "+s.provider.KeyVars[0]
	case status == http.StatusUnauthorized, status == http.StatusBadRequest && s.info.KeyFrom != "" && mentions(e.Message, "api key"):
		e.what, e.fix = fmt.Sprintf("refused the key (%d)", status), "check "+s.info.KeyFrom
	case status == http.StatusForbidden:
		e.fix = "check " + cmp.Or(s.info.KeyFrom, s.provider.KeyVars[0])
	case status/100 == 4 && mentions(e.Message, "model") && mentions(e.Message, "not found", "not exist", "invalid model", "unknown model", "model:"):
		e.fix = "pick a model from --list-models"
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		e.fix = s.checkBase() + when(s.provider.Protocol == providers.OpenAIResponses, ", or use the provider "+providers.Compatible+" for chat completions")
	}
	return e
}

// eventError is the error that a server reports after it has said 200, or nil.
func (s server) eventError(event gjson.Result) error {
	if !strings.Contains(event.Raw, `"error"`) {
		return nil
	}
	for _, path := range []string{"error", "response.error", "choices.0.error", "0.error"} {
		if problem := event.Get(path); problem.IsObject() || problem.Str != "" {
			return s.reportedError(problem)
		}
	}
	if event.Get("type").Str == "error" || event.Get("object").Str == "error" {
		return s.reportedError(event)
	}
	return nil
}

func (s server) reportedError(problem gjson.Result) error {
	e := &Error{Provider: s.provider.ID, what: "reported an error", Message: providerMessage(problem.Raw)}
	code := problem.Get("code").Int()
	permanent := code/100 == 4 && code != http.StatusTooManyRequests || mentions(problem.Raw, "invalid_", "authentication", "permission", "not_found")
	e.classify(problem.Raw, !permanent)
	return e
}

func mentions(text string, phrases ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

// providerMessage finds the words in any of the shapes that error bodies have.
func providerMessage(body string) string {
	if strings.HasPrefix(strings.TrimSpace(body), "<") {
		_, title, _ := strings.Cut(body, "<title>")
		title, _, _ = strings.Cut(title, "<")
		return quoteLine(title)
	}
	value := gjson.Parse(body)
	if value.IsArray() {
		value = value.Get("0")
	}
	for _, path := range []string{"error.metadata.raw", "error.message", "message", "error", "detail", "@this"} {
		if text := value.Get(path).Str; text != "" {
			return quoteLine(text)
		}
	}
	return quoteLine(body)
}

// quoteLine makes one short line of a provider's text.
func quoteLine(text string) string {
	return shorten.Line(strings.TrimSuffix(strings.TrimSpace(text), "."), 400)
}
