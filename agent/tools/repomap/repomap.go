// Package repomap is repo_map: a project's folders, and the definitions that the
// rest of its code uses most.
package repomap

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"maps"
	"math"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/internal/phrase"
	"nullray/agent/tools/files"
	"nullray/jail/cell/inside"
	"nullray/jail/wire"
	"nullray/sandbox/safetext"
)

const (
	mapMethod = wire.Method[mapRequest, string]("repomap.draw")

	fullSize, leanSize = 8 << 10, 3 << 10
	perFile            = 8
	maxDefinitions     = 500_000
	// maxCode is what is outlined in a second or two. Of a larger tree, the upper levels are.
	maxCode = 64 << 20
	slots   = 1 << 18
)

type mapRequest struct {
	Sources files.Sources
	Size    int
}

// Tool is repo_map.
func Tool(a *app.App) agent.Tool {
	return agent.Tool{
		Name: "repo_map", Description: "Outline the workspace, or the folder path: its folders, and its most used definitions.",
		Schema:   `{"type":"object","properties":{"path":{"type":"string"}}}`,
		Parallel: true, Whole: true, Touches: files.TouchesFolder,
		Run: agent.Typed(func(ctx context.Context, args struct{ Path string }, call agent.Call) (string, error) {
			request := mapRequest{files.SourcesOf(a.Workspace, args.Path, call), fullSize}
			if a.Lean() {
				request.Size = leanSize
			}
			return mapMethod.Call(ctx, a.Cell(), request)
		}),
	}
}

// Serve answers the tool's calls in a cell.
func Serve(mux wire.Mux, files *inside.Files) {
	mapMethod.Handle(mux, func(ctx context.Context, request mapRequest) (string, error) {
		s := &survey{top: request.Sources.Path, seed: maphash.MakeSeed(), uses: make([]atomic.Int32, slots), folders: map[string]int{}, code: map[int]int64{}}
		if err := request.Sources.Walk(ctx, files, s.count); err != nil {
			return "", err
		}
		folders, all := s.describeFolders(request.Size/4), false
		s.depth, all = s.reach()
		if !all {
			folders += fmt.Sprintf("[too much code to read: files over %s down are left out; give a path for those]\n", phrase.Count(s.depth, "folder"))
		}
		if err := request.Sources.Walk(ctx, files, s.read); err != nil {
			return "", err
		}
		return folders + s.describeFiles(request.Size-len(folders)), nil
	})
}

type survey struct {
	top   string
	depth int // of the deepest files to read
	seed  maphash.Seed
	uses  []atomic.Int32 // the files that hold each identifier, by its hash, so memory stays level

	mu          sync.Mutex
	folders     map[string]int // files in each, two levels down
	code        map[int]int64  // bytes at each depth
	files       []outlined
	definitions int
}

type outlined struct {
	path        string
	definitions []definition
	weight      float64
}

func (s *survey) slotOf(name string) uint64 { return maphash.String(s.seed, name) % slots }

// foldersTo lists the folders between the top and a file.
func (s *survey) foldersTo(file string) []string {
	parts := strings.Split(strings.TrimPrefix(file, s.top+"/"), "/")
	return parts[:len(parts)-1]
}

// count reads no file.
func (s *survey) count(source *files.Source) {
	folders := s.foldersTo(source.Path)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.folders[path.Join(s.top, path.Join(folders[:min(2, len(folders))]...))]++
	if patternFor(source.Path) != nil {
		s.code[len(folders)] += source.Stat.Size
	}
}

// reach is how many folders down the code can be read within maxCode.
func (s *survey) reach() (depth int, all bool) {
	room := int64(maxCode)
	for _, level := range slices.Sorted(maps.Keys(s.code)) {
		room -= s.code[level]
		if room < 0 && level > 0 {
			return depth, false
		}
		depth = level
	}
	return depth, true
}

func (s *survey) read(source *files.Source) {
	pattern := patternFor(source.Path)
	if pattern == nil || len(s.foldersTo(source.Path)) > s.depth {
		return
	}
	text := source.Text()
	var counted [slots / 64]uint64
	for word := range strings.FieldsFuncSeq(text, isSeparator) {
		if slot := s.slotOf(word); counted[slot/64]&(1<<(slot%64)) == 0 {
			counted[slot/64] |= 1 << (slot % 64)
			s.uses[slot].Add(1)
		}
	}
	found := outline(pattern, text)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.definitions += len(found)
	if len(found) > 0 && s.definitions <= maxDefinitions {
		s.files = append(s.files, outlined{path: source.Path, definitions: found})
	}
}

func (s *survey) describeFolders(room int) string {
	names := slices.SortedFunc(maps.Keys(s.folders), func(a, b string) int { return cmp.Or(s.folders[b]-s.folders[a], strings.Compare(a, b)) })
	var shown []string
	for _, name := range names {
		entry := fmt.Sprintf("%s/ %d", safetext.Line(name), s.folders[name])
		room -= len(entry) + 2
		if room > 0 {
			shown = append(shown, entry)
		}
	}
	slices.Sort(shown)
	if more := len(names) - len(shown); more > 0 {
		shown = append(shown, fmt.Sprintf("and %d more folders", more))
	}
	return "Files by folder: " + cmp.Or(strings.Join(shown, ", "), "none") + "\n"
}

// weigh keeps each file's most used definitions. A name that many files define, or
// that is a short plain word, says little about any of them.
func (s *survey) weigh() {
	definers := map[string]int{}
	for _, file := range s.files {
		for _, d := range file.definitions {
			definers[d.name]++
		}
	}
	for i := range s.files {
		file := &s.files[i]
		for j := range file.definitions {
			d := &file.definitions[j]
			d.weight = math.Log(float64(max(1, s.uses[s.slotOf(d.name)].Load()))) / float64(definers[d.name])
			if d.name == strings.ToLower(d.name) && !strings.Contains(d.name, "_") {
				d.weight /= 4
			}
		}
		slices.SortStableFunc(file.definitions, func(a, b definition) int { return cmp.Compare(b.weight, a.weight) })
		file.definitions = file.definitions[:min(len(file.definitions), max(perFile, 100/len(s.files)))]
		for _, d := range file.definitions {
			file.weight += d.weight
		}
		slices.SortFunc(file.definitions, func(a, b definition) int { return a.line - b.line })
	}
}

func (s *survey) describeFiles(room int) string {
	s.weigh()
	slices.SortFunc(s.files, func(a, b outlined) int {
		return cmp.Or(cmp.Compare(b.weight, a.weight), strings.Compare(a.path, b.path))
	})
	var blocks []string
	for _, file := range s.files {
		block := []byte(safetext.Line(file.path) + "\n")
		for _, d := range file.definitions {
			block = fmt.Appendf(block, " %d %s\n", d.line, d.text)
		}
		room -= len(block)
		if room < 0 && len(blocks) > 0 {
			break
		}
		blocks = append(blocks, string(block))
	}
	slices.Sort(blocks)
	if more := len(s.files) - len(blocks); more > 0 {
		blocks = append(blocks, fmt.Sprintf("[%d more files have definitions; give a path for a closer look]", more))
	}
	return strings.Join(blocks, "")
}
