// Package media holds the images, sound and video that go with the next prompt.
package media

import (
	"fmt"
	"os"
	"sync"

	"nullray/agent/model"
	"nullray/jail/wire"
	"nullray/profiles/setting"
)

// Attachments is the media that goes with the next prompt.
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

// AddNamed attaches what the flags name. files gives a flag's files, opened.
func (at *Attachments) AddNamed(settings *setting.Settings, files func(key string) wire.Files) error {
	for _, flag := range setting.MediaFlags {
		if err := at.addNamed(flag, files(flag.Key()), settings); err != nil {
			return fmt.Errorf("--%s: %w", flag.Flag, err)
		}
	}
	return nil
}

func (at *Attachments) addNamed(flag setting.Setting[[]string], files []*os.File, settings *setting.Settings) error {
	for i, file := range files {
		name := flag.In(settings)[i]
		read, err := model.ReadMedia(name, file, settings)
		_ = file.Close()
		if err != nil {
			return err
		}
		if flag.Flag != "media" && flag.Flag != read.Kind() {
			return fmt.Errorf("%s is %s; use --%s", name, read.MIME, read.Kind())
		}
		at.Add(read)
	}
	return nil
}
