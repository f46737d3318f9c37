package page

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/troupe-crawler/troupe/fetch/internal/extract"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// jsonDocumentOf returns JSON or MaybeJSON if a table may read such a body, and otherwise NoDocument.
func (p *Parser) jsonDocumentOf(url, contentType string) Document {
	if !p.extractor.ReadsJSON(url) {
		return NoDocument
	}
	essence, _, _ := strings.Cut(strings.ToLower(contentType), ";")
	switch essence = strings.TrimSpace(essence); {
	case strings.HasSuffix(essence, "/json"), strings.HasSuffix(essence, "+json"), strings.HasSuffix(essence, "/x-json"):
		return JSON
	case essence == "text/plain", strings.HasSuffix(essence, "javascript"), strings.HasSuffix(urls.Split(url).Path, ".json") && mediaOf(essence) == mediaDownload:
		return MaybeJSON
	}
	return NoDocument
}

// json gives an answer to the tables that read JSON, and reports whether the answer was JSON.
// Many APIs call their answers HTML or plain text, so those are tried too.
func (p *Parser) json(ctx context.Context, s *scratch, in *Input, out *Output) bool {
	if in.Kind != model.KindPage && in.Kind != model.KindTask || !p.extractor.ReadsJSON(in.URL) {
		return false
	}
	body := in.Body
	if !utf8.Valid(body) { // JSON is UTF-8, whatever a server's default charset says, unless its bytes prove otherwise
		body = s.charsets.of(in, mediaText).text(body)
	}
	body = bytes.TrimLeft(body, bom+" \t\r\n")
	s.links.reset(in.URL, nil, 0)
	if in.Document == JSON && len(body) == 0 { // as with status 204
		return true
	}
	if in.Document == JSON || bytes.HasPrefix(body, []byte("{")) || bytes.HasPrefix(body, []byte("[")) {
		result, err := p.extractor.ExtractJSON(ctx, extract.Page{URL: in.URL, HTML: body, Base: &s.links.base, Language: in.Language})
		if in.Document == JSON || !errors.Is(err, extract.ErrNotJSON) {
			out.take(result, err)
			return true
		}
	}
	out.Selectors = p.extractor.CountNotJSON(in.URL)
	return false
}

// take keeps what extraction gave.
func (out *Output) take(result extract.Result, err error) {
	out.Content, out.Problem = result.Content, err
	out.Next, out.HasJSONRows, out.Selectors = result.Next, result.HasJSONRows, append(out.Selectors, result.Selectors...)
}
