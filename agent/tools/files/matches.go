package files

import (
	"bufio"
	"context"
	"fmt"
	"slices"
	"strings"

	"nullray/sandbox/safetext"
)

const noMatches = "[no matches]"

// listFiles gives a line for each file: its name, and in countMode its count. limit may be 0.
func listFiles(results []found, mode outputMode, limit int) string {
	if len(results) == 0 {
		return noMatches
	}
	var out page
	for _, result := range results {
		line := safetext.Line(result.path)
		if mode == countMode {
			line += fmt.Sprint(":", result.count)
		}
		if limit > 0 && out.lines == limit || out.lines == maxFiles || !out.add(line) {
			return fmt.Sprintf("%s[only the first %d of %s files are shown; narrow the search]", out.String(), out.lines, countFiles(results))
		}
	}
	return out.String()
}

func countFiles(results []found) string {
	if len(results) > maxFiles {
		return fmt.Sprint("over ", maxFiles)
	}
	return fmt.Sprint(len(results))
}

// report gives all the matches if they fit. Otherwise it gives the first, and how many each file has beyond those.
func (g *grep) report(ctx context.Context, results []found) string {
	if g.Mode != contentMode || len(results) == 0 {
		return listFiles(results, g.Mode, g.Limit)
	}
	text, left := g.show(ctx, results, pageSize)
	if len(left) == 0 {
		return text
	}
	const listRoom = 8000
	var list strings.Builder
	text, left = g.show(ctx, results, pageSize-listRoom)
	for i, result := range left {
		line := fmt.Sprintf("%s: %d\n", safetext.Line(result.path), result.count)
		if list.Len()+len(line) > listRoom {
			fmt.Fprintf(&list, "[and more, in the last %d of %s files]", len(left)-i, countFiles(results))
			break
		}
		list.WriteString(line)
	}
	return text + "[matches left out, by file; narrow the search to see them]\n" + list.String()
}

// show gives as many matches as fit in room, and the files that have more, with how many.
func (g *grep) show(ctx context.Context, results []found, room int) (text string, left []found) {
	var out strings.Builder
	total := 0
	for i, result := range results {
		for _, passage := range g.passages(ctx, result) {
			if g.Before+g.After > 0 && total == 0 {
				passage = strings.TrimPrefix(passage, gap)
			}
			if out.Len()+len(passage) > room || g.Limit > 0 && total == g.Limit {
				break
			}
			out.WriteString(passage)
			total, result.count = total+1, result.count-1
		}
		if result.count > 0 {
			return out.String(), slices.Concat([]found{result}, results[i+1:])
		}
	}
	return out.String(), nil
}

// gap stands between lines that do not follow each other, as in grep.
const gap = "--\n"

// passages gives the text for each of a file's first hits: path:line:text, with path-line-text around it.
func (g *grep) passages(ctx context.Context, result found) []string {
	name := safetext.Line(result.path)
	passages := make([]string, len(result.first))
	for i, hit := range result.first {
		passages[i] = fmt.Sprintf("%s:%d:%s\n", name, hit.number, hit.text)
	}
	if g.Before+g.After == 0 || len(passages) == 0 {
		return passages
	}
	g.withText(result.path, func(text *bufio.Reader) {
		next, size := 1, 0 // the line that text is at, and the bytes so far
		upTo := func(last, firstShown int) string {
			var lines strings.Builder
			for ; next <= last; next++ {
				line, err := nextLine(ctx, text)
				if err == nil && next >= firstShown {
					fmt.Fprintf(&lines, "%s-%d-%s\n", name, next, around(line, 0, matchWidth))
				}
			}
			return lines.String()
		}
		for i, hit := range result.first {
			var lead string
			if i == 0 || hit.number-g.Before > next {
				lead = gap
			}
			lead += upTo(hit.number-1, hit.number-g.Before)
			last := hit.number + g.After
			if i+1 < len(result.first) {
				last = min(last, result.first[i+1].number-1)
			}
			passages[i] = lead + passages[i] + upTo(last, hit.number+1)
			size += len(passages[i])
			if size > pageSize {
				return
			}
		}
	})
	return passages
}
