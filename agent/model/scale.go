package model

import (
	"bytes"
	"errors"
	"image"
	"image/color"
	_ "image/gif" // for image.Decode
	"image/jpeg"
	"image/png"

	_ "golang.org/x/image/webp" // for image.Decode
)

// Limits that suit every provider. Claude takes no longer side once a request has many
// images, the others shrink to about that themselves, and Groq takes 4 MB of base64.
const (
	longestSide  = 2000
	largestImage = 3_000_000
	// mostPixels bounds the memory that decoding takes.
	mostPixels = 64 << 20
)

func (m Media) sentSize() int {
	if m.Kind() == "image" {
		return min(len(m.Data), largestImage)
	}
	return len(m.Data)
}

// fitted is an attachment as it is sent. The transcript keeps the original.
func (t *target) fitted(m Media) Media {
	if m.Kind() != "image" || len(m.Data) == 0 {
		return m
	}
	var fit Media
	t.locked(func() { fit = t.scaled[&m.Data[0]] })
	if fit.Data != nil {
		return fit
	}
	fit = fitImage(m)
	t.locked(func() {
		if t.scaled == nil {
			t.scaled = map[*byte]Media{}
		}
		t.scaled[&m.Data[0]] = fit
	})
	return fit
}

// CheckImage refuses an image for which a provider would refuse each request from then on.
func CheckImage(data []byte) error {
	size, _, err := image.DecodeConfig(bytes.NewReader(data))
	if err == nil && size.Width*size.Height > mostPixels {
		return errors.New("it has over 64 million pixels")
	} else if err == nil {
		_, _, err = image.Decode(bytes.NewReader(data))
	}
	return err
}

// fitImage leaves an image that it cannot read for the provider to judge.
func fitImage(m Media) Media {
	size, _, err := image.DecodeConfig(bytes.NewReader(m.Data))
	fits := max(size.Width, size.Height) <= longestSide && len(m.Data) <= largestImage
	if err != nil || fits || size.Width*size.Height > mostPixels {
		return m
	}
	source, _, err := image.Decode(bytes.NewReader(m.Data))
	if err != nil || source.Bounds().Empty() {
		return m
	}
	for side := longestSide; ; side = side * 3 / 4 {
		small := shrink(source, side)
		var out bytes.Buffer
		// Text in a screenshot stays sharper as PNG.
		if m.MIME != "image/jpeg" && png.Encode(&out, small) == nil && out.Len() <= largestImage {
			return Media{Name: m.Name, MIME: "image/png", Data: out.Bytes()}
		}
		out.Reset()
		if jpeg.Encode(&out, small, &jpeg.Options{Quality: 85}) == nil && out.Len() <= largestImage {
			return Media{Name: m.Name, MIME: "image/jpeg", Data: out.Bytes()}
		}
	}
}

// shrink makes each pixel the mean of those that it covers, on white. The scalers of
// x/image/draw would take some 400 MB for a photograph.
func shrink(source image.Image, side int) *image.RGBA {
	from := source.Bounds()
	longest := max(from.Dx(), from.Dy(), side)
	width, height := max(1, from.Dx()*side/longest), max(1, from.Dy()*side/longest)
	small := image.NewRGBA(image.Rect(0, 0, width, height))
	pixels := source.(image.RGBA64Image) // as are the images of all four decoders
	for y := range height {
		for x := range width {
			covered := image.Rect(x*from.Dx()/width, y*from.Dy()/height, (x+1)*from.Dx()/width, (y+1)*from.Dy()/height)
			small.SetRGBA(x, y, meanOf(pixels, covered.Add(from.Min)))
		}
	}
	return small
}

func meanOf(pixels image.RGBA64Image, area image.Rectangle) color.RGBA {
	var r, g, b int
	for y := area.Min.Y; y < area.Max.Y; y++ {
		for x := area.Min.X; x < area.Max.X; x++ {
			c := pixels.RGBA64At(x, y)
			white := 0xffff - int(c.A)
			r, g, b = r+int(c.R)+white, g+int(c.G)+white, b+int(c.B)+white
		}
	}
	n := area.Dx() * area.Dy() << 8
	return color.RGBA{R: uint8(r / n), G: uint8(g / n), B: uint8(b / n), A: 0xff}
}
