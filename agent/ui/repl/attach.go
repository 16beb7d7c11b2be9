package repl

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"unicode"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/internal/phrase"
	"nullray/agent/model"
	"nullray/agent/ui/repl/editor"
	"nullray/profiles/setting"
)

const attachmentStart = "\n\n<attached path="

// attachment is a file or a folder's listing, as the model's own tool gives it.
type attachment struct {
	path, text, size string
	media            *model.Media // instead of text
}

// mentions lists the paths that follow an @ at the start of a word. One with
// spaces stands in double quotes.
func mentions(text string) (paths []string) {
	for text != "" {
		text = strings.TrimLeftFunc(text, unicode.IsSpace)
		end := strings.IndexFunc(text, unicode.IsSpace)
		if end < 0 {
			end = len(text)
		}
		path, isMention := strings.CutPrefix(strings.TrimLeft(text[:end], "("), "@")
		if rest, quoted := strings.CutPrefix(text, `@"`); quoted && strings.Contains(rest, `"`) {
			path, _, _ = strings.Cut(rest, `"`)
			end = len(`@""`) + len(path)
		}
		if isMention && path != "" && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
		text = text[end:]
	}
	return paths
}

// readMentions attaches the mentions that are files. Others, such as @Override, are just words.
func (r *repl) readMentions(ctx context.Context, typed string) (attached []attachment) {
	for _, path := range mentions(typed) {
		_, err := r.app.Root.Lstat(path)
		if err != nil {
			path = strings.TrimRight(path, ".,;:!?)'")
			_, err = r.app.Root.Lstat(r.locate(path).Path)
		}
		if path == "" || errors.Is(err, fs.ErrNotExist) && !strings.ContainsAny(path, "./") {
			continue
		}
		if read, err := r.read(ctx, path); err == nil {
			attached = append(attached, read)
		} else if ctx.Err() == nil {
			r.app.Notice("@%s is not attached: %v", path, err)
		}
	}
	return attached
}

// passage is a file, or some lines of it, as read_file's arguments.
type passage struct {
	Path   string `json:"path"`
	Offset int    `json:"offset,omitempty"`
	Limit  int    `json:"limit,omitempty"`
}

// locate reads PATH:10-20 and PATH:10 as lines, unless a file has that very name.
func (r *repl) locate(typed string) passage {
	parts := regexp.MustCompile(`^(.+):([1-9]\d{0,8})(?:-(\d{1,9}))?$`).FindStringSubmatch(typed)
	if _, err := r.app.Root.Lstat(typed); err == nil || parts == nil {
		return passage{Path: typed}
	}
	first, _ := strconv.Atoi(parts[2])
	last, _ := strconv.Atoi(cmp.Or(parts[3], parts[2]))
	return passage{parts[1], first, last - first + 1}
}

// read goes the way of the model's reads, so the cell's secrets and the deny rules hold.
func (r *repl) read(ctx context.Context, path string) (attachment, error) {
	name, wanted := "read_file", r.locate(path)
	if wanted.Offset > 0 && wanted.Limit < 1 {
		return attachment{}, errors.New("give the first line before the last, as in :10-20")
	}
	if info, err := r.app.Root.Stat(filepath.Clean(path)); err == nil && info.IsDir() {
		name = "list_dir"
	}
	wanted.Path = r.expandHome(wanted.Path)
	call, err := toolCall(r.app.App, name, wanted)
	if err != nil {
		return attachment{}, err
	}
	result := r.app.Call(ctx, call)
	if result.Failed {
		cause, _, _ := strings.Cut(result.Text, ". ") // the rest is advice for the model
		return attachment{}, errors.New(cause)
	}
	if len(result.Media) > 0 {
		return attachment{path: path, size: result.Media[0].MIME, media: &result.Media[0]}, nil
	}
	text := strings.TrimRight(result.Text, "\n")
	if strings.HasPrefix(text, "[a binary file") {
		return r.readMedia(ctx, path)
	}
	if wanted.Limit > 0 {
		text = strings.TrimSuffix(text, fmt.Sprintf("\n[more follows; use offset %d]", wanted.Offset+wanted.Limit))
	}
	size := phrase.Count(1+strings.Count(text, "\n"), "line")
	if last := text[strings.LastIndexByte(text, '\n')+1:]; strings.HasPrefix(last, "[") {
		size = strings.Trim(last, "[]") // the tool's word on a file that is empty or too long
	}
	return attachment{path: path, text: text, size: size}, nil
}

func (r *repl) readMedia(ctx context.Context, path string) (attachment, error) {
	data, err := r.readBytes(ctx, path, setting.MediaMax.In(r.app.Settings())+1)
	if err != nil {
		return attachment{}, err
	}
	media, err := model.ReadMedia(path, data, r.app.Settings())
	return attachment{path: path, size: media.MIME, media: &media}, err
}

func toolCall[Arguments any](a *app.App, name string, arguments Arguments) (agent.Call, error) {
	tool, err := a.FindTool(name)
	if err != nil {
		return agent.Call{}, err
	}
	args, err := json.Marshal(arguments)
	return agent.Call{Tool: tool, Args: args}, err
}

func (r *repl) expandHome(path string) string {
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		return filepath.Join(r.app.Settings().Dirs.Home, rest)
	}
	return path
}

// pathArgument takes a command's path as completion or a file manager writes it.
func pathArgument(args string) string { return strings.Trim(strings.TrimPrefix(args, "@"), `"'`) }

func (r *repl) announce(attached ...attachment) {
	for _, a := range attached {
		r.out.Hint(fmt.Sprintf("attached %s (%s)", a.path, a.size))
	}
}

// enclosures are what goes with the first turn that a typed line starts.
type enclosures struct {
	typed    string // for its mentions
	attached []attachment
	sent     atomic.Bool
}

type enclosuresKey struct{}

func enclose(ctx context.Context, typed string, attached []attachment) context.Context {
	return context.WithValue(ctx, enclosuresKey{}, &enclosures{typed: typed, attached: attached})
}

// turn runs a turn on a message, with what it mentions and what was attached before.
func (r *repl) turn(ctx context.Context, message editor.Message, attached []attachment) {
	r.app.Turn(enclose(ctx, message.Typed, attached), message.Text)
}

// enclosing adds the enclosures to a turn, be it a message's or that of a command such as /plan.
func (r *repl) enclosing(turn app.TurnFunc) app.TurnFunc {
	return func(ctx context.Context, prompt string) agent.Outcome {
		with, found := ctx.Value(enclosuresKey{}).(*enclosures)
		if !found || with.sent.Swap(true) {
			return turn(ctx, prompt)
		}
		mentioned := r.readMentions(ctx, with.typed)
		r.post(func() { r.announce(mentioned...) })
		attached := slices.Concat(with.attached, mentioned)
		for _, a := range attached {
			if a.media != nil {
				r.app.Attachments.Add(*a.media)
			}
		}
		return turn(ctx, withAttachments(prompt, attached))
	}
}

func withAttachments(text string, attached []attachment) string {
	var all strings.Builder
	all.WriteString(text)
	for _, a := range attached {
		if a.media == nil {
			fmt.Fprintf(&all, attachmentStart+"%q>\n%s\n</attached>", a.path, a.text)
		}
	}
	return all.String()
}

func (r *repl) attach(ctx context.Context, args string) error {
	if args == "" {
		return errors.New("name a file, as in /attach notes.md; /attach clear drops what is attached")
	}
	if args == "clear" {
		r.post(func() { r.attached = nil })
		return nil
	}
	read, err := r.read(ctx, pathArgument(args))
	if err == nil {
		r.post(func() {
			r.attached = append(r.attached, read)
			r.announce(read)
		})
	}
	return err
}
