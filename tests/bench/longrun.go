package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"time"

	"nullray/tests/scripted"
)

func init() { register("long", longConversation) }

// longConversation compares late steps with early ones, each as the median of the steps around it.
func longConversation(b *bench) {
	const early, late, around = 10, 1000, 5
	var first, last []time.Duration
	var body []byte
	for range 3 {
		c := b.converse(echoes(late + around)).expect(fmt.Sprint("ran-", late))
		first, last, body = append(first, c.steps[early-around:early+around]...), append(last, c.steps[late-around:]...), c.last
	}
	sending := sendingTime(body)
	beside("step 1,000", median(last), "step 10", median(first))
	beside(fmt.Sprintf("the same, less sending its %d KB", len(body)/1000), median(last)-sending, "step 10", median(first))
}

// sendingTime is what a bare HTTP client and the scripted model's reading take for a body.
func sendingTime(body []byte) time.Duration {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		read, _ := io.ReadAll(r.Body)
		(&scripted.Request{Body: read}).Get("stream")
	}))
	defer server.Close()
	return medians(51, func() time.Duration {
		began := time.Now()
		response, err := http.Post(server.URL, "application/json", bytes.NewReader(body))
		must(err)
		must(response.Body.Close())
		return time.Since(began)
	})[0]
}
