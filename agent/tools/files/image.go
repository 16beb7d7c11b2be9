package files

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"

	"nullray/agent"
	"nullray/agent/model"
	"nullray/sandbox/safefile"
)

// isImage goes by a file's first bytes, not its name.
func isImage(file *os.File) bool {
	start := make([]byte, 16)
	size, _ := file.ReadAt(start, 0)
	return slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, http.DetectContentType(start[:size]))
}

func readImage(file *os.File, request readRequest) ([]byte, error) {
	data, err := safefile.ReadAll(file, request.MaxImage)
	if errors.Is(err, safefile.ErrTooLarge) {
		return nil, fmt.Errorf("%s is larger than %d bytes (NULLRAY_MEDIA_MAX); read a smaller copy", request.Path, request.MaxImage)
	} else if err != nil {
		return nil, err
	}
	if err := model.CheckImage(data); err != nil {
		return nil, fmt.Errorf("%s cannot be shown: %w", request.Path, err)
	}
	return data, nil
}

func (k *Kit) showImage(path string, data []byte) (agent.Result, error) {
	image, err := model.ReadMedia(path, bytes.NewReader(data), k.settings())
	return agent.Result{Text: fmt.Sprintf("[%s is an image (%s, %d bytes)]", path, image.MIME, len(data)), Media: []model.Media{image}}, err
}
