package page

import (
	"context"

	dom "golang.org/x/net/html"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/parse"
)

// WithTree parses an HTML body within the budget of extraction, and shows its tree and the
// name of its charset to use. The tree is valid only during that call.
func (p *Parser) WithTree(ctx context.Context, in Input, use func(root *dom.Node, charset string)) error {
	s := p.scratches.Get().(*scratch)
	media := mediaOf(in.ContentType)
	codec := s.charsets.of(&in, media)
	p.scratches.Put(s)

	meter, err := p.budget.Begin(ctx, parse.ExpectedMemory(len(in.Body)))
	if err != nil {
		return err
	}
	defer meter.End()
	tree, err := parse.HTML(codec.text(in.Body), media == mediaXHTML && !in.DOM, meter)
	if err != nil {
		return err
	}
	defer tree.Release()
	charset := "utf-8"
	if codec.encoding != nil {
		charset, _ = htmlindex.Name(codec.encoding) // it has a name, since htmlindex gave it
	}
	use(tree.Root, charset)
	return nil
}
