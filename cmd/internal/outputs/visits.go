package outputs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/fetch"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/rendering"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// Visit is one outcome. A visit that found its page unchanged has the content of the
// last visit that found the page new or changed.
type Visit struct {
	model.Outcome
	// Response is where that content is archived; its File is "" if nowhere.
	Response Place
	// Revised says that a recrawl has found the page changed since it was new.
	Revised bool
	// LastChange is how the page came to be as this visit found it, and ChangedAt is the time
	// of the visit that first found it so. Both are zero if the visit failed, or if the
	// page never existed.
	LastChange model.Change
	ChangedAt  time.Time
}

// Place is a record in a WARC file.
type Place struct {
	File           string
	Offset, Length int64
}

// Answered reports whether the visit got a page, or learnt that the page is unchanged.
func (v *Visit) Answered() bool {
	return v.Status/100 == 2 || v.Status == http.StatusNotModified
}

// Parser parses stored responses.
type Parser struct{ fetcher *fetch.Fetcher }

// NewParser takes from cfg only what bears on parsing, so it needs no secret or
// other file of the crawl. It finds all links, whether or not a crawl follows them.
func NewParser(cfg settings.Config) (*Parser, error) {
	own := settings.Default()
	own.Extract, own.Limits, own.Output.Formats, own.Crawl.Requisites = cfg.Extract, cfg.Limits, nil, true
	for _, host := range slices.Concat(cfg.Hosts, []settings.Host{{Match: "*"}}) {
		own.Hosts = append(own.Hosts, settings.Host{Match: host.Match, Charset: host.Charset, IgnoreNofollow: true})
	}
	fetcher, err := fetch.New(fetch.Options{Config: own})
	if err != nil {
		return nil, err
	}
	return &Parser{fetcher}, nil
}

// Close frees the parser.
func (p *Parser) Close() { p.fetcher.Close() }

// Each visits every visit, or only the latest of each URL and task, in order of URL
// and time. It parses with p the responses that have no JSONL line. It may be called again.
func (c *Crawl) Each(ctx context.Context, p *Parser, all bool, visit func(*Visit) error) error {
	if all {
		return c.EachOf(ctx, p, All, visit)
	}
	return c.EachOf(ctx, p, Latest, visit)
}

// EachOf is Each for any selection.
func (c *Crawl) EachOf(ctx context.Context, p *Parser, selection Selection, visit func(*Visit) error) error {
	return c.eachHistory(selection, func(url string, h *history) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		v, err := c.load(p, url, h.visit)
		if err != nil {
			return err
		}
		v.Revised = v.Change == model.Changed
		if h.change != "" && h.visit.Finding != foundNothing {
			v.LastChange, v.ChangedAt = h.change, time.Unix(0, int64(h.changedAt)).UTC()
		}
		if v.Change == model.Unchanged && v.Answered() {
			if err := c.complete(p, v, h); err != nil {
				return err
			}
		}
		return visit(v)
	})
}

// complete gives a visit that found its page unchanged the page's content and response.
func (c *Crawl) complete(p *Parser, v *Visit, h *history) error {
	v.Response = Place{} // a revisit record has no payload
	if h.content.Finding == foundNothing {
		return nil
	}
	earlier, err := c.load(p, v.URL, h.content)
	if err != nil {
		return err
	}
	v.inherit(earlier)
	if h.payload == h.content {
		return nil
	}
	archived, err := c.load(p, v.URL, h.payload)
	if err != nil {
		return err
	}
	v.Response, v.Size, v.Revised, v.DuplicateOf = archived.Response, archived.Size, true, archived.DuplicateOf
	return nil
}

// inherit gives an unchanged visit the content of the earlier visit that stored it.
func (v *Visit) inherit(earlier *Visit) {
	v.Response, v.Revised, v.Rendered = earlier.Response, earlier.Change == model.Changed, earlier.Rendered
	v.DuplicateOf = earlier.DuplicateOf
	v.Title, v.Digest = cmp.Or(v.Title, earlier.Title), cmp.Or(v.Digest, earlier.Digest)
	v.ContentType, v.Size = cmp.Or(earlier.ContentType, v.ContentType), cmp.Or(earlier.Size, v.Size)
	if reflect.ValueOf(v.Content).IsZero() {
		v.Content, v.Truncated = earlier.Content, earlier.Truncated
	}
	if v.ErrorKind == "" && earlier.ErrorKind == model.ErrExtract { // the reason why the content is missing
		v.ErrorKind, v.Error = earlier.ErrorKind, earlier.Error
	}
}

func (c *Crawl) load(p *Parser, url string, e entry) (*Visit, error) {
	file := c.files[e.File]
	if file.IsWARC() {
		return c.loadRecord(p, url, file, Place{file.Name, e.Offset, e.Length}, e.HasDOM)
	}
	f, err := c.openFiles.open(file)
	if err != nil {
		return nil, err
	}
	c.scratch = slices.Grow(c.scratch[:0], int(e.Length))[:e.Length]
	if _, err := f.ReadAt(c.scratch, e.Offset); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	v := &Visit{}
	if json.Unmarshal(c.scratch, &v.Outcome) != nil || v.URL != url {
		return nil, fmt.Errorf("%s changed while it was being read, as it does when its crawl restarts; try again", file.Path)
	}
	v.Response = Place{v.WARCFile, v.WARCOffset, v.WARCLength}
	return v, nil
}

// loadRecord makes the outcome that a response's JSONL line would have had, as far
// as the record tells.
func (c *Crawl) loadRecord(p *Parser, url string, file *File, at Place, hasDOM bool) (*Visit, error) {
	v := &Visit{Response: at}
	var result *wire.Result
	err := c.readResponse(file, url, at, func(r warcRecord) error {
		v.Outcome = model.Outcome{
			URL: url, FetchedAt: r.date(), Digest: r.header.Get("WARC-Payload-Digest"),
			WARCFile: at.File, WARCOffset: at.Offset, WARCLength: at.Length,
		}
		result = p.fetcher.Replay(url, r.block)
		v.Status, v.Location, v.ContentType = int(result.GetStatus()), result.GetLocation(), result.GetContentType()
		if r.saysUnchanged() {
			v.Change = model.Unchanged
			return nil
		}
		v.DuplicateOf = r.header.Get("WARC-Refers-To-Target-URI")
		v.Size, v.Truncated = result.GetSize(), result.GetTruncated() || r.kind() != "revisit" && r.header.Get("WARC-Truncated") != ""
		v.ErrorKind, v.Error = model.ErrorKind(result.GetErrorKind()), result.GetError()
		return v.SetParsed(result)
	})
	if err = cmp.Or(err, ownFaultOf(result)); err != nil || !hasDOM {
		return v, err
	}
	rendered, err := c.parseDOM(p, file, url, at)
	if err != nil {
		return v, err
	}
	v.Rendered = true
	return v, v.SetParsed(rendered)
}

// SetParsed replaces the visit's title and content with what a parse found. A task's
// body stays, since parsing gives none.
func (v *Visit) SetParsed(result *wire.Result) error {
	v.Title, v.Content = result.GetTitle(), model.Content{Body: v.Body}
	if v.ErrorKind == model.ErrExtract {
		v.ErrorKind, v.Error = "", ""
	}
	if v.ErrorKind == "" && model.ErrorKind(result.GetErrorKind()) == model.ErrExtract {
		v.ErrorKind, v.Error = model.ErrExtract, result.GetError()
	}
	if len(result.GetExtracted()) == 0 {
		return nil
	}
	return json.Unmarshal(result.GetExtracted(), &v.Content)
}

// Archived reports whether the folders hold the WARC file of the visit's content.
func (c *Crawl) Archived(v *Visit) bool {
	return c.warcs[v.Response.File] != nil && (v.DuplicateOf == "" || c.hasOriginal(v))
}

// Parse parses the stored response of a visit that is archived, or its stored DOM if it was rendered.
func (c *Crawl) Parse(p *Parser, v *Visit) (result *wire.Result, err error) {
	if v.Rendered {
		if result, err = c.parseDOM(p, c.warcs[v.Response.File], v.URL, v.Response); result != nil || err != nil {
			return result, err
		}
	}
	err = c.readResponse(c.warcs[v.Response.File], v.URL, v.Response, func(r warcRecord) error {
		result = p.fetcher.Replay(v.URL, r.block)
		return nil
	})
	return result, cmp.Or(err, ownFaultOf(result))
}

// ownFaultOf returns the fault of this machine that stopped a parse, or nil. The page would otherwise seem to have no content.
func ownFaultOf(result *wire.Result) error {
	if result.GetOwnFault() == "" {
		return nil
	}
	return errors.New(model.OwnFault(result.OwnFault).Describe(result.Error))
}

// ErrTorn means that a WARC file ends before a record to which a line refers. While
// a crawl runs, its newest lines can be ahead of their records.
var ErrTorn = errors.New("the file ends before this record does")

// parseDOM parses the DOM that follows a response and its request record. It returns nil if none does.
func (c *Crawl) parseDOM(p *Parser, file *File, url string, response Place) (result *wire.Result, _ error) {
	err := c.readDOM(file, url, response, func(dom io.Reader) { result = p.fetcher.ReplayDOM(url, dom) })
	return result, err
}

// readDOM passes on the DOM that follows a response and its request record, if one does.
func (c *Crawl) readDOM(file *File, url string, response Place, use func(dom io.Reader)) error {
	if err := c.read(file, url, Place{Offset: response.Offset + response.Length, Length: restOfFile}, func(warcRecord) error { return nil }); err != nil {
		return err
	}
	err := c.read(file, url, Place{Offset: c.warc.offset(), Length: restOfFile}, func(r warcRecord) error {
		if r.url() != rendering.DOMPrefix+url {
			return errOtherRecord
		}
		use(r.block)
		return nil
	})
	if errors.Is(err, errOtherRecord) {
		return nil
	}
	return err
}

// errOtherRecord ends the reading of a record that is not the one wanted.
var errOtherRecord = errors.New("another record")

func (c *Crawl) read(file *File, url string, at Place, use func(warcRecord) error) error {
	f, err := c.openFiles.open(file)
	if err != nil {
		return err
	}
	source := &failedRead{ReaderAt: f}
	c.warc.seek(source, at.Offset, at.Length)
	record, err := c.warc.next()
	if err == nil {
		if err = use(record); errors.Is(err, errOtherRecord) {
			return err
		}
		err = errors.Join(err, c.warc.finish())
	}
	if source.err != nil {
		return fmt.Errorf("reading %s: %w", file.Path, source.err)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = ErrTorn
		if file.Sealed != nil {
			err = errCut
		}
	}
	if err != nil {
		return damaged(file, fmt.Sprintf("byte %d (%s)", at.Offset, Line(url)), err)
	}
	return nil
}
