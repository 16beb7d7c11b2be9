package longrun

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"nullray/tests/terminal"
)

const noisyFailure = "seq 20000; echo 'main.c:7: error: no such thing'; seq 20001 40000; exit 3"

func TestTheModelReadsAndSearchesWhatTheExcerptLeftOut(t *testing.T) {
	u := newUser(t, func(r *request) reply {
		return inTurn(shell(noisyFailure), onArtifact(r, "read_artifact", `"offset":"15000"`), onArtifact(r, "grep_artifact", `"pattern":"^3333[34]$"`),
			use("read_artifact", `{"id":"../../.env"}`))(r)
	}, "NULLRAY_ARTIFACT_READ_LINES=2")
	u.finish("build")
	all := u.model.Requests()
	contains(t, all[1].News(), "\n1\n2\n", "main.c:7: error: no such thing", "\n40000\n[exit status 3]", "40001 lines")
	if size := len(all[1].News()); size < 28_000 || size > 31_500 {
		t.Errorf("the excerpt has %d bytes", size)
	}
	contains(t, all[2].News(), "15000\t15000\n15001\t15001\n[more follows; use offset 15002]")
	contains(t, all[3].News(), "33334\t33333\n33335\t33334")
	contains(t, all[4].News(), "there is no artifact")

	id := artifactID.FindStringSubmatch(all[1].News())[1]
	term := terminal.Start(t, u.Command())
	for _, step := range [][2]string{{"/artifact", id}, {"/artifact " + id + " 777", "778"}, {"/artifact " + id + " err.r", "no such thing"}} {
		term.Idle()
		term.Line(step[0])
		term.Expect(step[1])
	}
}

func TestTheStoreKeepsToItsQuota(t *testing.T) {
	var replies []reply
	for i := range 8 {
		replies = append(replies, shell(fmt.Sprintf("seq 400000; echo end-%d", i)))
	}
	u := newUser(t, inTurn(replies...), "NULLRAY_ARTIFACT_QUOTA=1M")
	u.finish("go")
	contains(t, u.last().News(), "400000\nend-7")
	files, _ := filepath.Glob(u.Workspace + "/.nullray/artifacts/*.txt")
	total := 0
	for _, file := range files {
		data, _ := os.ReadFile(file)
		total += len(data)
		contains(t, string(data), "bytes were not stored")
	}
	if len(files) == 0 || total > 1<<20 {
		t.Errorf("%d artifacts take %d bytes", len(files), total)
	}
}

func TestAnArtifactSwappedForALinkIsNotRead(t *testing.T) {
	u := newUser(t, func(r *request) reply {
		return inTurn(shell("seq 5000"), shell("cd .nullray/artifacts && ln -sf ../../.env *.txt"), onArtifact(r, "read_artifact", `"offset":1`))(r)
	})
	u.Write(".env", "TOKEN=hunter2hunter2\n")
	u.finish("go")
	contains(t, u.last().News(), "is a link")
	lacks(t, u.last().History(), "hunter2")
}
