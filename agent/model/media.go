package model

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"

	"nullray/profiles/setting"
)

var errMediaOff = errors.New("media is turned off; set NULLRAY_MEDIA=1 to attach it")

// ErrNotMedia is ReadMedia's answer to a file of another kind, such as text.
var ErrNotMedia = errors.New("not a PNG, JPEG, GIF or WebP image, WAV, MP3, Ogg or FLAC audio, or MP4, MOV or WebM video")

// ReadMedia reads an attachment. Its kind comes from its bytes, not its name.
func ReadMedia(name string, file io.Reader, settings *setting.Settings) (Media, error) {
	most := setting.MediaMax.In(settings)
	data, err := io.ReadAll(io.LimitReader(file, most+1))
	media := Media{Name: path.Base(name), MIME: sniff(data), Data: data}
	switch {
	case err != nil:
		return Media{}, fmt.Errorf("%s: %w", name, cmp.Or(errors.Unwrap(err), err))
	case media.MIME == "":
		return Media{}, fmt.Errorf("%s is %w", name, ErrNotMedia)
	case !setting.Media.In(settings):
		return Media{}, errMediaOff
	case int64(len(data)) > most:
		return Media{}, fmt.Errorf("%s is larger than %d bytes; shrink it or raise NULLRAY_MEDIA_MAX", name, most)
	}
	return media, nil
}

func sniff(data []byte) string {
	switch mime := http.DetectContentType(data); mime {
	case "image/png", "image/jpeg", "image/gif", "image/webp", "audio/mpeg", "video/mp4", "video/webm":
		return mime
	case "audio/wave":
		return "audio/wav"
	case "application/ogg":
		return "audio/ogg"
	}
	head := string(data[:min(len(data), 12)])
	switch {
	case strings.HasPrefix(head, "fLaC"):
		return "audio/flac"
	case strings.HasSuffix(head, "ftypqt  "):
		return "video/quicktime"
	case strings.HasSuffix(head, "ftypisom"):
		return "video/mp4"
	case len(head) > 1 && head[0] == 0xff && head[1]&0xe6 == 0xe2: // an MP3 frame with no ID3 tag
		return "audio/mpeg"
	}
	return ""
}

// Kind is image, audio or video.
func (m Media) Kind() string {
	kind, _, _ := strings.Cut(m.MIME, "/")
	return kind
}

func (m Media) base64() string { return `"` + base64.StdEncoding.EncodeToString(m.Data) + `"` }

func (m Media) dataURL() string {
	return strings.TrimSuffix(quote("data:"+m.MIME+";base64,"), `"`) + m.base64()[1:]
}

func (q query) takes(m Media) bool {
	return setting.Media.In(q.settings) && slices.Contains(strings.Fields(q.provider.Media), m.Kind())
}

// checkMedia refuses what the user has just attached, if the provider cannot take it.
// Older attachments become a note, so that the conversation can go on.
func (q query) checkMedia() error {
	last := Last(q.Messages)
	if last.Role != User {
		return nil
	}
	for _, m := range last.Media {
		if !setting.Media.In(q.settings) {
			return errMediaOff
		}
		if !q.takes(m) {
			return fmt.Errorf("%s takes no %s, so %s was not sent; use a provider that does, such as gemini", q.provider.ID, m.Kind(), m.Name)
		}
	}
	return nil
}

// mediaStart is the first message whose attachments are still sent. Dropping one spoils the
// prompt cache, so all stay until a request could hold no more, and then all earlier ones go.
func (q query) mediaStart() (start int) {
	// Bedrock takes 20 images, and Gemini 20 MB, which base64 fills with 15.
	const mostFiles, mostBytes = 20, 12 << 20
	if q.settings.Has(setting.MediaTurns.Entry) {
		start = q.startOfLastTurns()
	}
	files, size := 0, 0
	for at := start; at < len(q.Messages); at++ {
		media, added := q.Messages[at].Media, 0
		for _, m := range media {
			added += m.sentSize()
		}
		files, size = files+len(media), size+added
		if len(media) > 0 && (files > mostFiles || size > mostBytes) {
			start, files, size = at, len(media), added
		}
	}
	return start
}

func (q query) startOfLastTurns() int {
	turns := setting.MediaTurns.In(q.settings)
	for i, m := range slices.Backward(q.Messages) {
		if m.Role != User {
			continue
		}
		turns--
		if turns == 0 {
			return i
		}
	}
	return 0
}

func hasMedia(messages []Message) bool {
	return slices.ContainsFunc(messages, func(m Message) bool { return len(m.Media) > 0 })
}

func (q query) addMedia(to *Message, media []Media, recent bool) {
	for _, m := range media {
		if recent && q.takes(m) {
			to.Media = append(to.Media, q.fitted(m))
		} else {
			to.Content = paragraphs(to.Content, fmt.Sprintf("[the %s %s was attached here, and is not shown now]", m.Kind(), m.Name))
		}
	}
}
