package mirror

import (
	"context"
	"fmt"
	"io"
	"maps"
	"mime"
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
}

// file is one file of the mirror.
type file struct {
	url, name          string
	place              outputs.Place // of the record with the body
	codings            []coding.Coding
	mediaType, charset string
	digest             string
	refresh            string // the Refresh header
	offeredExtension   string // of the name in the Content-Disposition header
	firstFetched       time.Time
	isDOM              bool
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
			doms[url] = &file{url: url, place: latest.Place, mediaType: htmlType, charset: "utf-8", firstFetched: history[0].Date, isDOM: true}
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
				dom.refresh, dom.firstFetched = served.refresh, served.firstFetched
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
	if err := s.readOfferedExtension(f, served.Head.Place); err != nil || f.mediaType != "" {
		return err
	}
	return s.catalog.Read(f.place, func(_ *captures.Capture, m *captures.Message) error {
		if body, err := m.Decoded(f.codings); err == nil { // writing the file reports a body that cannot be decoded
			start, _ := io.ReadAll(io.LimitReader(body, 512))
			f.mediaType, _, _ = strings.Cut(http.DetectContentType(start), ";")
		}
		if f.mediaType == "text/plain" && strings.HasSuffix(urls.Split(f.url).Path, ".css") {
			f.mediaType = cssType
		}
		return nil
	})
}

// readOfferedExtension looks at the name under which a browser would save a file, unless the file's type settles its extension.
func (s *site) readOfferedExtension(f *file, head outputs.Place) error {
	if required, usual := extensionsOf(f.mediaType); len(required) > 0 || usual != "" {
		return nil
	}
	return s.catalog.Read(head, func(_ *captures.Capture, m *captures.Message) error {
		for name, value := range m.Head.Fields() {
			if strings.EqualFold(string(name), "Content-Disposition") {
				_, parameters, _ := mime.ParseMediaType(string(value)) // a malformed header offers no name
				f.offeredExtension = extensionOf(parameters["filename"])
			}
		}
		return nil
	})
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
