package web

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"

	"nullray/agent/internal/shorten"
	"nullray/jail/wire"
)

const (
	convert = wire.Method[page, string]("web.convert")
	maxText = 1 << 20
)

type page struct {
	URL, ContentType string
	Body             []byte
	Cut              bool
}

// Serve turns pages into Markdown in a cell, whose memory is capped.
func Serve(mux wire.Mux) {
	convert.Handle(mux, func(_ context.Context, p page) (string, error) { return p.markdown() })
}

func (p page) markdown() (string, error) {
	if packed, err := gzip.NewReader(bytes.NewReader(p.Body)); err == nil {
		p.Body, err = io.ReadAll(io.LimitReader(packed, maxBody))
		p.Cut = p.Cut || err != nil || len(p.Body) == maxBody
	}
	sniffed, _, _ := strings.Cut(http.DetectContentType(p.Body), ";")
	kind := strings.ToLower(cmp.Or(p.ContentType, sniffed))
	if !strings.HasPrefix(sniffed, "text/") && !strings.HasPrefix(kind, "text/") {
		return "", fmt.Errorf("it is %s, not text; download it with a command", kind)
	}
	text, err := p.decode()
	if err == nil && strings.Contains(kind, "html") {
		text, err = fromHTML(text, p.URL)
	}
	if p.Cut || len(text) > maxText {
		text = text[:min(len(text), maxText)] + "\n\n[the page is longer; this is its start]"
	}
	return cmp.Or(strings.TrimSpace(strings.ToValidUTF8(text, "\ufffd")), "[the page has no text]"), err
}

// decode goes by the BOM, the header and the meta element, in that order. What declares nothing is UTF-8 if it can be.
func (p page) decode() (string, error) {
	encoding, name, certain := charset.DetermineEncoding(p.Body, p.ContentType)
	text, err := p.Body, error(nil)
	if certain || name != "windows-1252" || !utf8.Valid(p.Body) {
		text, err = encoding.NewDecoder().Bytes(p.Body)
	}
	return strings.TrimPrefix(string(text), "\ufeff"), err
}

func fromHTML(text, address string) (string, error) {
	document, err := html.Parse(strings.NewReader(text))
	if err != nil {
		// Tags that are never closed nest deeper than the parser goes.
		return strings.Join(strings.Fields(stripMarkup(text)), " "), nil //nolint:nilerr // the text is still of use
	}
	title := prepare(document, address)
	c := converter.NewConverter(converter.WithPlugins(base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(),
		table.NewTablePlugin(table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal))))
	for _, tag := range [...]string{"nav", "svg", "template", "button", "select"} {
		c.Register.TagType(tag, converter.TagTypeRemove, converter.PriorityEarly)
	}
	markdown, err := c.ConvertNode(document)
	if title != "" && !bytes.Contains(markdown, []byte("# "+title)) {
		return "# " + title + "\n\n" + string(markdown), err
	}
	return string(markdown), err
}

// prepare makes links absolute, drops what is costly and says nothing, and gives the title.
func prepare(document *html.Node, address string) (title string) {
	base, _ := url.Parse(address)
	for node := range document.Descendants() {
		if node.Data == "title" && node.Namespace == "" && node.FirstChild != nil {
			title = cmp.Or(title, shorten.Line(node.FirstChild.Data, maxTitle))
		}
		for i := range node.Attr {
			attribute := &node.Attr[i]
			switch isLink := attribute.Key == "href" || attribute.Key == "src"; {
			case isLink && strings.HasPrefix(attribute.Val, "data:"), strings.HasSuffix(attribute.Key, "span") && len(attribute.Val) > 2:
				attribute.Val = ""
			case isLink && base != nil:
				if whole, err := base.Parse(strings.TrimSpace(attribute.Val)); err == nil && node.Data == "base" {
					base = whole
				} else if err == nil {
					attribute.Val = whole.String()
				}
			}
		}
	}
	return title
}
