package mirror

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/troupe-crawler/troupe/cmd/internal/captures"
	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/internal/coding"
	"github.com/troupe-crawler/troupe/internal/contenttype"
	"github.com/troupe-crawler/troupe/internal/rendering"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// site says what each URL is in the mirror: a file, a redirect, or nothing.
type site struct {
	catalog   *captures.Catalog
	files     map[string]*file // by URL
	redirects map[string]redirect
	filter    *urls.ParamFilter
	leftOut   omissions
	// unwritten are the files to write. One that is written joins them again if a later file tells more of it.
	unwritten []*file
}

// file is one file of the mirror.
type file struct {
	url, name          string
	place              outputs.Place // of the record with the body
	codings            []coding.Coding
	mediaType, charset string // the charset of a DOM is that of the page as served; the DOM itself is in UTF-8
	digest             string
	refresh            string // the Refresh header
	offeredExtension   string // of the name in the Content-Disposition header
	firstFetched       time.Time
	isDOM, written     bool

	// These two are learnt from the files that refer to it, while those are written.
	inheritedCharset string // of a style sheet: that of the page or style sheet that loads it
	isScript         bool   // a page loads it as one, whatever its type
}

type redirect struct{ url, fragment string }

// choose takes for each URL the latest capture that did not fail.
func (s *site) choose(ctx context.Context, o Options) error {
	doms := map[string]*file{}
	err := s.catalog.Each(ctx, func(history []captures.Capture) error {
		history = slices.DeleteFunc(history, func(c captures.Capture) bool { return o.Checks[c.Place] })
		if len(history) == 0 {
			return nil
		}
		latest := &history[len(history)-1]
		if url, isDOM := strings.CutPrefix(latest.URL, rendering.DOMPrefix); isDOM {
			doms[url] = &file{url: url, place: latest.Place, mediaType: htmlType, firstFetched: history[0].Date, isDOM: true}
			return nil
		}
		if _, err := urls.Parse(latest.URL); err != nil || !latest.IsGet() || urls.Split(latest.URL).Target == "/robots.txt" {
			return nil
		}
		return s.chooseFrom(history)
	})
	if err != nil || len(doms) == 0 {
		return err
	}
	// Only the visits tell whether a later capture is the page as served, or another page's subrequest for it.
	return o.Crawl.EachOf(ctx, o.Parser, outputs.LatestKnown, func(v *outputs.Visit) error {
		if dom := doms[v.URL]; dom != nil && v.Rendered && v.Task == "" {
			if served := s.files[v.URL]; served != nil { // a DOM has no headers, and earlier visits may not have rendered the page
				dom.refresh, dom.firstFetched, dom.charset = served.refresh, served.firstFetched, served.charset
			}
			s.files[v.URL] = dom
		}
		return nil
	})
}

func (s *site) chooseFrom(history []captures.Capture) error {
	url := history[0].URL
	for i, c := range slices.Backward(history) {
		if c.Failed() {
			continue
		}
		if c.IsRedirect() {
			s.addRedirect(url, c.Location)
			return nil
		}
		served, found, err := s.catalog.Served(history[:i+1])
		switch {
		case err != nil:
			return err
		case !found:
			s.leftOut.add(noOriginal, url)
		case served.Head.IsRedirect():
			s.addRedirect(url, served.Head.Location)
		case served.Head.Status/100 != 2:
		case served.Body.Cut != "" && !captures.IsHTML(served.Head.MediaType()):
			s.leftOut.add(cutFile, url)
		default:
			return s.addFile(url, served, history[0].Date)
		}
		return nil
	}
	if history[len(history)-1].Cut != "" {
		s.leftOut.add(cutFile, url)
	}
	return nil
}

func (s *site) addRedirect(from string, location []byte) {
	var base urls.Base
	base.Reset(from, nil)
	if to, ok := base.Resolve(nil, location); ok {
		s.redirects[from] = redirect{string(to), fragmentOf(string(location))}
	}
}

func (s *site) addFile(url string, served captures.Served, firstFetched time.Time) error {
	f := &file{
		url: url, place: served.Body.Place, digest: served.Body.Digest, firstFetched: firstFetched, refresh: string(served.Head.Refresh),
		codings: served.Head.Codings, mediaType: served.Head.MediaType(), charset: contenttype.Charset(served.Head.ContentType),
	}
	s.files[url] = f
	if served.Body.Cut != "" {
		s.leftOut.add(cutPage, url)
	}
	if err := s.readOfferedExtension(f, served.Head.Place); err != nil {
		return err
	}
	return s.correctLabels(f)
}

// correctLabels mends the type or the content coding of a file that the server gave wrongly, or not at all.
func (s *site) correctLabels(f *file) (err error) {
	extension := strings.ToLower(cmp.Or(f.offeredExtension, extensionOf(urls.Split(f.url).Path)))
	if f.mediaType == "" {
		f.mediaType, err = s.sniff(f, f.codings)
	}
	if f.mediaType == "text/plain" && extension == ".css" { // a browser takes it as a style sheet in a page without a doctype
		f.mediaType = cssType
	}
	required, _ := extensionsOf(f.mediaType)
	if err != nil || len(f.codings) == 0 || len(required) > 0 || extension != ".gz" && extension != ".tgz" {
		return err
	}
	// Many servers call a gzip file's own compression a content coding. Decoded, the file would not be what its name says.
	const gzipType = "application/x-gzip"
	sent, sentErr := s.sniff(f, nil)
	decoded, decodedErr := s.sniff(f, f.codings)
	if sent == gzipType && decoded != gzipType {
		f.codings = nil
	}
	return cmp.Or(sentErr, decodedErr)
}

// sniff returns the media type that a file's body looks like, with codings undone.
func (s *site) sniff(f *file, codings []coding.Coding) (mediaType string, _ error) {
	err := s.catalog.Read(f.place, func(_ *captures.Capture, m *captures.Message) error {
		if body, err := m.Decoded(codings); err == nil { // writing the file reports a body that cannot be decoded
			start, _ := io.ReadAll(io.LimitReader(body, 512))
			mediaType, _, _ = strings.Cut(http.DetectContentType(start), ";")
		}
		return nil
	})
	return mediaType, err
}

// readOfferedExtension looks at the name under which a browser would save a file, unless the file's type settles its extension.
func (s *site) readOfferedExtension(f *file, head outputs.Place) error {
	if required, usual := extensionsOf(f.mediaType); len(required) > 0 || usual != "" {
		return nil
	}
	return s.catalog.Read(head, func(_ *captures.Capture, m *captures.Message) error {
		for name, value := range m.Head.Fields() {
			if strings.EqualFold(string(name), "Content-Disposition") {
				f.offeredExtension = extensionOf(offeredName(string(value)))
			}
		}
		return nil
	})
}

// inherit tells a style sheet the charset of a file that loads it. The first legacy one counts.
func (s *site) inherit(sheet *file, charset string) {
	if sheet != nil && sheet.mediaType == cssType && charset != "" && sheet.inheritedCharset == "" {
		sheet.inheritedCharset = charset
		s.writeAgain(sheet)
	}
}

// noteScript notes that a page loads a file as a script. Many that PHP makes are served as HTML, and browsers run them.
func (s *site) noteScript(f *file) {
	if captures.IsHTML(f.mediaType) && !f.isScript {
		f.isScript = true
		s.writeAgain(f)
	}
}

func (s *site) writeAgain(f *file) {
	if f.written {
		f.written, s.unwritten = false, append(s.unwritten, f)
	}
}

// maxRedirects is how many redirects a link is followed through, as by a browser.
const maxRedirects = 20

// find returns the file that a browser reaches from a URL, or nil, and the fragment that it has then.
func (s *site) find(url, fragment string) (*file, string) {
	for range maxRedirects {
		if _, redirects := s.redirects[url]; !redirects && s.files[url] == nil {
			url = string(s.filter.Apply([]byte(url)))
		}
		if f := s.files[urls.WithRoute(url, fragment)]; f != nil && f.isDOM && isRoute(fragment) {
			return f, placeInRoute(fragment)
		}
		if f := s.files[url]; f != nil {
			return f, fragment
		}
		next, ok := s.redirects[url]
		if !ok {
			break
		}
		url = next.url
		if next.fragment != "" {
			fragment = next.fragment
		}
	}
	return nil, ""
}

// fragmentOf returns a reference's fragment with its "#", or "".
func fragmentOf(reference string) string {
	if i := strings.IndexByte(reference, '#'); i >= 0 {
		return reference[i:]
	}
	return ""
}

func isRoute(fragment string) bool {
	return strings.HasPrefix(fragment, "#/") || strings.HasPrefix(fragment, "#!/")
}

// placeInRoute returns the fragment for a heading of a route's page, which docsify names as ?id=.
func placeInRoute(route string) string {
	if _, id, ok := strings.Cut(route, "?id="); ok {
		return "#" + id
	}
	return fragmentOf(route[1:])
}

// omission is a way in which the mirror lacks something that the crawl fetched. It ends the warning's first clause.
type omission string

const (
	noOriginal  omission = "left out, because the WARC file with the body is in none of the folders"
	cutFile     omission = "left out, because the download is not whole"
	cutPage     omission = "cut short by limits.page_size"
	tooLarge    omission = "too large to point its links at the mirror"
	undecodable omission = "not whole, because the server's compressed body cannot be decoded"
	hasModules  omission = "saved with JavaScript modules, which browsers do not run from disk (if content is missing, replay a WACZ, or crawl with --set render.mode=always)"
	hasRequests omission = "saved with a script that loads data, which browsers refuse from disk (if content is missing, crawl with --set render.mode=always)"
	hasSprites  omission = "saved with icons from an SVG file, which browsers do not show from disk (a WACZ has them)"
)

// omissions counts the URLs of each omission, and keeps the first as an example. Its zero value is ready.
type omissions struct{ byKind map[omission]omitted }

type omitted struct {
	count int
	first string
}

func (o *omissions) add(kind omission, url string) {
	if o.byKind == nil {
		o.byKind = map[omission]omitted{}
	}
	so := o.byKind[kind]
	if so.count == 0 {
		so.first = url
	}
	so.count++
	o.byKind[kind] = so
}

func (o *omissions) report(warn func(string)) {
	for _, kind := range slices.Sorted(maps.Keys(o.byKind)) {
		so := o.byKind[kind]
		warn(fmt.Sprintf("%s %s; the first is %s", english.Plural(so.count, "file is", "files are"), kind, outputs.Line(so.first)))
	}
}
