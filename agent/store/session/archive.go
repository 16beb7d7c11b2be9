package session

import (
	"slices"
	"time"

	"nullray/agent/model"
)

// archive is a transcript for people to read. said is the conversation as it took place:
// with what stubs and compactions have since replaced, and without what was taken back.
type archive struct {
	Transcript
	said    []model.Message
	before  [][]model.Message // said, as each turn found it
	rewound bool              // the next replacement is a rewind's
}

func (s Store) archive(name string) (archive, error) {
	path, err := s.find(name)
	if err != nil {
		return archive{}, err
	}
	return readArchive(path)
}

func readArchive(path string) (a archive, err error) {
	_, err = readFile(path, a.take)
	// What nullray told the model is not shown or exported, and an import may not write the system prompt.
	a.said, a.Messages = model.WithoutAsides(a.said), model.WithoutAsides(a.Messages)
	return a, err
}

func (a *archive) take(r record) {
	had := len(a.Messages)
	a.apply(r)
	switch {
	case r.Header != nil:
	case r.Message != nil:
		a.said = append(a.said, *r.Message)
	case r.Replace != nil:
		a.replace(had-min(had, max(0, r.Replace.Keep)), r.Replace.Messages)
	case r.Turn != nil:
		a.before = append(a.before, a.said)
		first := a.Turns[len(a.Turns)-1].Rewinds
		a.rewound = first > 0
		if a.rewound {
			a.said = slices.Clip(a.before[first-1])
		}
	}
}

// replace follows a replacement that only drops messages, as /retry does, or only adds some.
func (a *archive) replace(dropped int, added []model.Message) {
	switch {
	case a.rewound:
		a.rewound = false
	case dropped == 0:
		a.said = append(a.said, added...)
	case len(added) == 0:
		a.said = slices.Clip(a.said[:max(0, len(a.said)-dropped)])
	}
}

// bare encodes all that was said, and then what the model is left with. It names no checkpoint.
func (a *archive) bare() ([]byte, error) {
	records, whole := recordsOf(a.said, a.Workspace), Transcript{Messages: a.said}
	if change := whole.replacementTo(a.Messages); change != nil {
		records = append(records, record{Time: time.Now().UnixMilli(), Replace: change})
	}
	return encode(records)
}
