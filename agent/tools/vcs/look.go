package vcs

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"nullray/agent"
	"nullray/agent/internal/git"
	"nullray/agent/internal/phrase"
)

func (k kit) status() agent.Tool {
	return define(k, agent.Tool{
		Name: "vcs_status", Description: "Show the git branch and the changed files.", Schema: `{"type":"object","properties":{}}`, Parallel: true,
	}, func(ctx context.Context, repo git.Repo, _ struct{}, _ agent.Call) (string, error) {
		text, err := show(ctx, repo, "status", "--short", "--branch")
		return k.withCaveats(ctx, repo, text), err
	})
}

// withCaveats says where git, with the repository's programs off, misjudges the working tree.
func (k kit) withCaveats(ctx context.Context, repo git.Repo, text string) string {
	if _, err := k.Root.Lstat(".gitmodules"); err == nil {
		text = phrase.WithNote(text, "uncommitted edits inside submodules are not shown; use git in run_shell")
	}
	if repo.HasFilters() {
		modified, _ := repo.Output(ctx, "ls-files", "-z", "--modified")
		if _, filter, _ := repo.Filtered(ctx, git.Fields(modified)); filter != "" {
			text = phrase.WithNote(text, "the "+filter+" filter was not run, so its files may show changes that they do not have; use git in run_shell")
		}
	}
	return text
}

type lookArgs struct {
	Ref, Path    string
	Staged, Stat bool
	Limit        agent.Number
}

// selection is the end of a git command line: the revision and the path, less what
// the user's deny rules keep the model from reading.
func (k kit) selection(args lookArgs, unreadable []string) ([]string, error) {
	selection := append(strings.Fields(args.Ref), "--")
	for revision := range strings.FieldsSeq(args.Ref) {
		if err := checkRevision(revision); err != nil {
			return nil, err
		}
	}
	if args.Path != "" {
		selection = append(selection, ":(literal)"+args.Path)
	}
	for _, pattern := range unreadable {
		if relative, err := filepath.Rel(k.Workspace, pattern); err == nil && filepath.IsLocal(relative) {
			pattern = relative
		} else if filepath.IsAbs(pattern) {
			at := strings.Index(pattern, "**")
			if at < 0 {
				continue
			}
			pattern = pattern[at:] // it may reach into the workspace from above
		}
		selection = append(selection, ":(exclude,glob,icase)"+anyInBraces(pattern), ":(exclude,glob,icase)"+anyInBraces(pattern)+"/**")
	}
	return selection, nil
}

// anyInBraces widens {a,b}, which git does not know, to *.
func anyInBraces(pattern string) string {
	if start, end := strings.IndexByte(pattern, '{'), strings.LastIndexByte(pattern, '}'); start >= 0 && end > start {
		if strings.Contains(pattern[start:end], "/") {
			return "**"
		}
		return pattern[:start] + "*" + pattern[end+1:]
	}
	return pattern
}

func (k kit) diff() agent.Tool {
	return define(k, agent.Tool{
		Name: "vcs_diff", Parallel: true,
		Description: "Show the git diff of tracked files: unstaged changes, or the staged ones, or those since ref (a commit or a range).",
		Schema:      `{"type":"object","properties":{"ref":{"type":"string"},"path":{"type":"string"},"staged":{"type":"boolean"},"stat":{"type":"boolean"}}}`,
	}, func(ctx context.Context, repo git.Repo, args lookArgs, call agent.Call) (string, error) {
		// Deny rules are made into patterns for the workspace alone.
		command := []string{"diff", "--relative"}
		if relative, _ := filepath.Rel(k.Workspace, filepath.Join(k.Workspace, args.Path)); !filepath.IsLocal(relative) {
			return "", fmt.Errorf("%s lies outside the workspace; use git in run_shell", args.Path)
		}
		if args.Staged {
			command = append(command, "--cached")
		}
		if args.Stat {
			command = append(command, "--stat")
		}
		selection, err := k.selection(args, call.Unreadable)
		if err != nil {
			return "", err
		}
		text, err := show(ctx, repo, slices.Concat(command, selection)...)
		return k.withCaveats(ctx, repo, cmp.Or(text, "no differences")), err
	})
}

func (k kit) log() agent.Tool {
	return define(k, agent.Tool{
		Name: "vcs_log", Parallel: true,
		Description: "List git commits, newest first; 20 by default.",
		Schema:      `{"type":"object","properties":{"ref":{"type":"string"},"path":{"type":"string"},"limit":{"type":"integer"}}}`,
	}, func(ctx context.Context, repo git.Repo, args lookArgs, _ agent.Call) (string, error) {
		selection, err := k.selection(args, nil)
		if err != nil {
			return "", err
		}
		if args.Ref == "" && commitOf(ctx, repo, "HEAD") == "" && !repo.LacksAlternate(ctx) {
			return "no commits", nil
		}
		command := []string{"log", "--date=short", "--format=%h %ad %an%d %s", fmt.Sprint("--max-count=", min(cmp.Or(max(args.Limit, 0), 20), 10_000))}
		text, err := show(ctx, repo, slices.Concat(command, selection)...)
		return cmp.Or(text, "no commits"), err
	})
}
