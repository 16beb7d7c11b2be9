package changes

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"nullray/agent/workflow/review/source"
	"nullray/jail/cell"
	"nullray/jail/cell/capture"
)

// fossilPatience ends a query that a hostile checkout has made endless.
const fossilPatience = 5 * time.Minute

// changedFiles lists path, old path, old content, deletion and any new mode. Fossil's own diff trusts
// modification times and leaves out binaries and renames, so the content is compared here.
const changedFiles = `
WITH base AS MATERIALIZED (SELECT filename, uuid, iif(perm = 'x', 100755, 100644) AS mode FROM files_of_checkin(%s)),
live AS MATERIALIZED (SELECT pathname, CASE WHEN origname IN (SELECT filename FROM base) THEN origname ELSE pathname END AS was,
	(SELECT iif(mode & 0xf040 = 0x8040, 100755, 100644) FROM fsdir(pathname) LIMIT 1) AS now FROM vfile WHERE NOT deleted)
SELECT hex(pathname), hex(filename), hex(content(uuid)), 0, iif(now != mode, now, '') FROM live LEFT JOIN base ON filename = was
WHERE uuid IS NULL OR filename != pathname OR now != mode
	OR CASE length(uuid) WHEN 64 THEN uuid != lower(hex(sha3(readfile(pathname)))) ELSE hex(content(uuid)) != hex(readfile(pathname)) END
UNION ALL
SELECT hex(filename), hex(filename), hex(content(uuid)), 1, '' FROM base WHERE filename NOT IN (SELECT was FROM live)
ORDER BY 1`

func (c Checkout) fossilDiff(ctx context.Context, scope Scope, state string) (*Change, error) {
	if scope.Staged {
		return nil, errors.New("a Fossil checkout has no staging area; leave out --staged")
	}
	if strings.Contains(scope.Base, "..") {
		return nil, errors.New("--base takes a range only in Git; name one check-in")
	}
	repository, err := c.fossilRepository(ctx, state)
	if err != nil {
		return nil, err
	}
	client := capture.NewCell(c.Supervisor, cell.Spec{Kind: cell.Fossil, Name: repository})
	defer client.Close()
	from := "(SELECT uuid FROM blob WHERE rid = (SELECT value FROM vvar WHERE name = 'checkout'))"
	if scope.Base != "" {
		pivot, _, err := fossil(ctx, client, ".", "merge-base", "current", scope.Base)
		hash, found := strings.CutPrefix(strings.TrimSpace(pivot), "pivot=")
		from = sqlText(hash)
		if err != nil || !found {
			return nil, fmt.Errorf("--base %s has no check-in in common with this one; check its name: %w", scope.Base, cmp.Or(err, errors.New(pivot)))
		}
	}
	rows, err := query(ctx, client, ".", fmt.Sprintf(changedFiles, from))
	if err != nil {
		return nil, err
	}
	files, err := c.compareRows(ctx, rows)
	change := &Change{Files: files, unchanged: func(ctx context.Context, path string) string { return c.trackedText(ctx, repository, path) }}
	if err != nil || !scope.Untracked {
		return change, err
	}
	extras, _, err := fossil(ctx, client, ".", "extras", "--dotfiles", "--rel-paths")
	if err != nil {
		return nil, err
	}
	added, err := c.untracked(ctx, strings.FieldsFunc(extras, func(r rune) bool { return r == '\n' }))
	change.Files = append(change.Files, added...)
	return change, err
}

// trackedText gives a text file as it is on disk, if Fossil tracks it.
func (c Checkout) trackedText(ctx context.Context, repository, path string) string {
	file, _ := source.Load.Call(ctx, c.Cell, path)
	if file.Kind != source.Text {
		return ""
	}
	client := capture.NewCell(c.Supervisor, cell.Spec{Kind: cell.Fossil, Name: repository})
	defer client.Close()
	if rows, _ := query(ctx, client, ".", "SELECT 1 FROM vfile WHERE pathname = "+sqlText(path)); len(rows) == 0 {
		return ""
	}
	return string(file.Text)
}

// fossilRepository asks from outside the checkout, where fossil needs no repository to start.
func (c Checkout) fossilRepository(ctx context.Context, state string) (string, error) {
	rows, err := query(ctx, c.Cell, "/", "--no-repository", filepath.Join(c.Path, state), "SELECT hex(value) FROM vvar WHERE name = 'repository'")
	if err != nil || len(rows) != 1 {
		return "", cmp.Or(err, fmt.Errorf("%s names no repository; open the checkout again", state))
	}
	if path := unhex(rows[0][0]); filepath.IsAbs(path) {
		return path, nil
	}
	return filepath.Join(c.Path, unhex(rows[0][0])), nil
}

func (c Checkout) compareRows(ctx context.Context, rows [][]string) (files []File, err error) {
	for _, row := range rows {
		if len(row) != 5 {
			return nil, fmt.Errorf("fossil sql gave a row of %d columns, not 5", len(row))
		}
		file, was, old := File{Path: unhex(row[0])}, unhex(row[1]), []byte(unhex(row[2]))
		var now source.File
		if row[3] == "0" {
			now, err = source.Load.Call(ctx, c.Cell, file.Path)
			if err != nil {
				return nil, err
			}
		}
		switch {
		case now.Kind == source.Missing:
			file.Notes = []string{"deleted"}
		case was == "":
			file.Notes = []string{"new"}
		case was != file.Path:
			file.From = was
		case now.Kind == source.Link && bytes.Equal(old, now.Text):
			continue // the query went through the link
		}
		if row[4] != "" {
			file.Notes = append(file.Notes, "mode now "+row[4])
		}
		files = append(files, compare(file, old, now))
	}
	return files, nil
}

// query runs the SQL that ends args. fossil exits 0 when that fails, so a last row shows that it did not.
func query(ctx context.Context, client *capture.Client, dir string, args ...string) (rows [][]string, err error) {
	out, complaint, err := fossil(ctx, client, dir, slices.Concat([]string{"sql", "--readonly", "-bail", "-cmd", ".mode list"}, args, []string{"SELECT 'end'"})...)
	out, whole := strings.CutSuffix(out, "end\n")
	if err != nil || !whole {
		return nil, cmp.Or(err, fmt.Errorf("fossil sql: %s", complaint))
	}
	for line := range strings.Lines(out) {
		rows = append(rows, strings.Split(strings.TrimSpace(line), "|"))
	}
	return rows, nil
}

func fossil(ctx context.Context, client *capture.Client, dir string, args ...string) (out, complaint string, err error) {
	var stdout, stderr strings.Builder
	command := cell.Command{Argv: append([]string{"fossil"}, args...), Dir: dir, Timeout: fossilPatience}
	result, err := client.Capture(ctx, command, nil, &stdout, &stderr)
	complaint = fmt.Sprintf("%.2000s", strings.TrimSpace(stderr.String()+strings.Join(result.Notes, "\n")))
	if err == nil && (result.Status != 0 || result.Cap != "") {
		err = fmt.Errorf("fossil %s: %s", args[0], complaint)
	}
	return stdout.String(), complaint, err
}

func sqlText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func unhex(text string) string {
	data, _ := hex.DecodeString(text)
	return string(data)
}
