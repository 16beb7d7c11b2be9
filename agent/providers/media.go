package providers

import (
	"context"
	"fmt"
	"os"
	"sync"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/model"
	"nullray/profiles"
)

// Attachments is the media that goes with the next prompt. Find it with app.Find.
type Attachments struct {
	mu      sync.Mutex
	pending []model.Media
}

// Add attaches media to the next prompt.
func (at *Attachments) Add(media model.Media) {
	at.mu.Lock()
	defer at.mu.Unlock()
	at.pending = append(at.pending, media)
}

// Take empties the list.
func (at *Attachments) Take() (media []model.Media) {
	at.mu.Lock()
	defer at.mu.Unlock()
	media, at.pending = at.pending, nil
	return media
}

// Media is the feature that attaches media, first what the flags name. files gives
// a flag's files, opened. It must be the last feature that wraps a turn.
func Media[Files ~[]*os.File](files func(key string) Files) app.Feature {
	return func(a *app.App) error {
		attachments := &Attachments{}
		app.Provide(a, attachments)
		a.AroundTurn = append(a.AroundTurn, func(next app.TurnFunc) app.TurnFunc {
			return func(ctx context.Context, prompt string) agent.Outcome {
				if prompt == "" {
					return next(ctx, prompt)
				}
				if media := attachments.Take(); len(media) > 0 {
					a.History.Append(model.Message{Role: model.User, Content: prompt, Media: media})
					prompt = ""
				}
				return next(ctx, prompt)
			}
		})
		if a.Parent != nil {
			return nil
		}
		for _, flag := range profiles.MediaFlags {
			if err := attachments.addNamed(flag, files(flag.Key()), a.Settings()); err != nil {
				return fmt.Errorf("--%s: %w", flag.Flag, err)
			}
		}
		return nil
	}
}

func (at *Attachments) addNamed(flag profiles.Setting[[]string], files []*os.File, settings *profiles.Settings) error {
	for i, file := range files {
		name := flag.In(settings)[i]
		media, err := model.ReadMedia(name, file, settings)
		_ = file.Close()
		if err != nil {
			return err
		}
		if flag.Flag != "media" && flag.Flag != media.Kind() {
			return fmt.Errorf("%s is %s; use --%s", name, media.MIME, media.Kind())
		}
		at.Add(media)
	}
	return nil
}
