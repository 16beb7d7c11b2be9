package signin

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"

	"nullray/jail/protocol"
	"nullray/jail/wire"
)

const callbackPath = "/callback"

// awaitBrowser waits for the redirect that has this sign-in's state. Any local program can connect, so others are passed over.
func (s *service) awaitBrowser(ctx context.Context, state string) (*auth.AuthorizationResult, error) {
	const patience = 5 * time.Minute
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	arrived := make(chan url.Values, 1)
	go func() {
		for {
			_, files, err := protocol.AcceptBrowser.CallFiles(ctx, s.supervisor, wire.None{}, nil)
			if err != nil {
				return
			}
			go answerBrowser(files[0], state, arrived)
		}
	}()
	select {
	case <-ctx.Done():
		return nil, errors.New("no browser came back within 5 minutes")
	case query := <-arrived:
		if query.Get("code") == "" {
			return nil, fmt.Errorf("the service declined: %s", cmp.Or(query.Get("error_description"), query.Get("error")))
		}
		return &auth.AuthorizationResult{Code: query.Get("code"), State: state, Iss: query.Get("iss")}, nil
	}
}

func answerBrowser(browser *os.File, state string, arrived chan<- url.Values) {
	const mostBytes = 1 << 20
	defer browser.Close()
	answer := func(status, text string) {
		fmt.Fprintf(browser, "HTTP/1.1 %s\r\nContent-Type: text/plain\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s", status, len(text), text)
	}
	request, err := http.ReadRequest(bufio.NewReader(io.LimitReader(browser, mostBytes)))
	if err != nil || request.URL.Path != callbackPath || request.URL.Query().Get("state") != state {
		answer("404 Not Found", "This is not the sign-in that nullray is waiting for.\n")
		return
	}
	answer("200 OK", "You can close this page, and go back to nullray.\n")
	select {
	case arrived <- request.URL.Query():
	default:
	}
}
