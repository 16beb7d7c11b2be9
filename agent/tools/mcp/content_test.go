package mcp

import (
	"bytes"
	"image"
	"image/png"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"nullray/profiles/setting"
)

// A provider would refuse each later request of the conversation.
func TestABrokenImageIsOnlyNamed(t *testing.T) {
	var whole bytes.Buffer
	if err := png.Encode(&whole, image.NewGray(image.Rect(0, 0, 2, 2))); err != nil {
		t.Fatal(err)
	}
	images, rest := takeImages([]sdk.Content{
		&sdk.ImageContent{MIMEType: "image/png", Data: whole.Bytes()[:40]},
		&sdk.ImageContent{MIMEType: "image/png", Data: whole.Bytes()},
	}, &setting.Settings{})
	if text := describe(rest...); len(images) != 1 || text != "[image/png of 40 bytes, not shown]\n[image 1]" {
		t.Errorf("%d images, and %q", len(images), text)
	}
}
