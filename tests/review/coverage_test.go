package review_test

import (
	"testing"
)

func TestNoVerdictFailsAReportForCI(t *testing.T) {
	u := newUser(t, always("I can't help with that."))
	u.sh(vulnerable + "; echo more >>greet.sh")
	for _, format := range []string{"sarif", "github", "gitlab"} {
		u.run("--hunt", "--output-format", format).exits(2, "there is no verdict")
		u.run("--review", "--output-format", format).exits(2, "there is no verdict")
	}
}
