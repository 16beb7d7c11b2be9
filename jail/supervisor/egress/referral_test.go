package egress

import (
	"net/url"
	"testing"
)

// Addresses are judged as they are written, so nothing is looked up or dialled.
func TestAReferralLeadsNoFurtherIn(t *testing.T) {
	const outside, inside, local = "https://8.8.8.8/mcp", "https://10.0.0.1/mcp", "http://127.0.0.1:1/mcp"
	for _, c := range []struct {
		server, to string
		allowed    bool
	}{
		{outside, "https://8.8.4.4/token", true}, {outside, "http://8.8.4.4/token", false}, {outside, "http://8.8.8.8/token", false},
		{outside, inside, false}, {outside, local, false}, {outside, "https://[::ffff:127.0.0.1]/", false},
		{inside, "https://10.0.0.2/token", true}, {inside, local, false}, {inside, "https://169.254.169.254/", false},
		{local, "http://localhost:2/token", true}, {local, "http://10.0.0.1/", false}, {local, "file:///etc/passwd", false},
	} {
		server, _ := url.Parse(c.server)
		to, _ := url.Parse(c.to)
		if err := CheckReferral(t.Context(), server, to); (err == nil) != c.allowed {
			t.Errorf("%s names %s: %v", c.server, c.to, err)
		}
	}
}
