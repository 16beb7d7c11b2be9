package mcp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"nullray/agent/internal/plainjson"
	"nullray/agent/model"
	"nullray/profiles/setting"
)

// withStructured adds a result's structured content, unless its text says the same, as most do.
func withStructured(text string, structured any) string {
	var inText any = text
	_ = json.Unmarshal([]byte(text), &inText) // or else it is only words
	// Python's SDK wraps a plain value so.
	wrapped := func(value any) bool { return reflect.DeepEqual(structured, map[string]any{"result": value}) }
	if structured == nil || reflect.DeepEqual(structured, inText) || wrapped(inText) || wrapped(text) {
		return text
	}
	return strings.TrimPrefix(text+"\n"+plainjson.Of(structured), "\n")
}

// takeImages gives the images that the model can be shown, and the content with a mark in their place.
func takeImages(content []sdk.Content, settings *setting.Settings) (images []model.Media, rest []sdk.Content) {
	const mostImages = 8
	for _, item := range content {
		var data []byte
		switch item := item.(type) {
		case *sdk.ImageContent:
			data = item.Data
		case *sdk.EmbeddedResource:
			data = cmp.Or(item.Resource, &sdk.ResourceContents{}).Blob
		}
		if len(data) > 0 && len(images) < mostImages {
			image, err := model.ReadMedia(fmt.Sprint("image ", len(images)+1), bytes.NewReader(data), settings)
			if err == nil && image.Kind() == "image" && model.CheckImage(data) == nil {
				images, item = append(images, image), &sdk.TextContent{Text: "[" + image.Name + "]"}
			}
		}
		rest = append(rest, item)
	}
	return images, rest
}

// describe gives content as text, and names what is not text.
func describe(content ...sdk.Content) string {
	var parts []string
	leftOut := func(kind string, data []byte) {
		parts = append(parts, fmt.Sprintf("[%s of %d bytes, not shown]", cmp.Or(kind, "data"), len(data)))
	}
	for _, item := range content {
		switch item := item.(type) {
		case *sdk.TextContent:
			parts = append(parts, item.Text)
		case *sdk.ImageContent:
			leftOut(item.MIMEType, item.Data)
		case *sdk.AudioContent:
			leftOut(item.MIMEType, item.Data)
		case *sdk.ResourceLink:
			parts = append(parts, fmt.Sprintf("[resource %s: %s]", item.URI, cmp.Or(item.Description, item.Name)))
		case *sdk.EmbeddedResource:
			switch r := cmp.Or(item.Resource, &sdk.ResourceContents{}); {
			case len(r.Blob) == 0 || strings.HasPrefix(r.MIMEType, "text/"):
				parts = append(parts, r.Text+strings.ToValidUTF8(string(r.Blob), "\ufffd"))
			default:
				leftOut(r.MIMEType, r.Blob)
			}
		}
	}
	return strings.Join(parts, "\n")
}
