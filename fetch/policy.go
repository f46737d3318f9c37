package fetch

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/troupe-crawler/troupe/fetch/internal/page"
	"github.com/troupe-crawler/troupe/fetch/internal/page/sitemap"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/robots"
	"github.com/troupe-crawler/troupe/internal/settings"
)

// checkSize bounds a checked link's body, which is read only to keep the connection.
const checkSize = 32 << 10

// limit is a size, and its name in an error. A body may reach a limit that has no name without an error.
type limit struct {
	size int64
	name string
}

func (l limit) String() string { return fmt.Sprintf("%s (%d bytes)", l.name, l.size) }

func lower(a, b limit) limit {
	if b.size < a.size {
		return b
	}
	return a
}

type limits struct {
	head, page, download limit
	byType               map[string]limit
}

func newLimits(given settings.Limits) limits {
	l := limits{
		head:     limit{int64(given.HeadSize), "limits.head_size"},
		page:     limit{int64(given.PageSize), "limits.page_size"},
		download: limit{int64(given.DownloadSize), "limits.download_size"},
		byType:   map[string]limit{},
	}
	for pattern, size := range given.ByType {
		key := strings.TrimSuffix(strings.TrimSuffix(mediaType(pattern), "*/*"), "*")
		l.byType[key] = limit{int64(size), fmt.Sprintf("limits.by_type.%q", pattern)}
	}
	return l
}

// forDownload prefers "video/mp4" to "video/*", and that to "*/*".
func (l *limits) forDownload(media string) limit {
	for _, key := range [...]string{media, media[:strings.IndexByte(media, '/')+1], ""} {
		if found, ok := l.byType[key]; ok {
			return found
		}
	}
	return l.download
}

// forPage applies by_type only where it names the exact type, so that "*/*" = 0 leaves pages alone.
func (l *limits) forPage(media string) limit {
	if found, ok := l.byType[media]; ok && media != "" {
		return lower(l.page, found)
	}
	return l.page
}

func mediaType(contentType string) string {
	if end := strings.IndexAny(contentType, ";,"); end >= 0 {
		contentType = contentType[:end]
	}
	return strings.ToLower(strings.TrimSpace(contentType))
}

func isHTML(media string) bool { return media == "text/html" || media == "application/xhtml+xml" }

func isText(media string) bool {
	return strings.HasPrefix(media, "text/") || strings.HasSuffix(media, "json") || strings.HasSuffix(media, "+xml") ||
		strings.HasSuffix(media, "/xml") || strings.HasSuffix(media, "yaml") || strings.HasSuffix(media, "javascript") ||
		media == "application/x-www-form-urlencoded"
}

// isFinalStatus reports whether a response with this status ends its URL, and is not tried again.
func isFinalStatus(status int) bool {
	return status != http.StatusRequestTimeout && status != http.StatusTooManyRequests && status/100 != 5
}

// bodyFacts is what is known about a body before it is read.
type bodyFacts struct {
	kind        model.Kind
	requisite   model.RequisiteType
	seed        bool
	method      string
	status      int
	contentType string
	document    page.Document // how the body gives text, if it is not HTML and the settings ask for that
	redirect    bool          // the head names a URL to go to
	archive     bool          // WARC records are written
	process     bool          // the Process hook is to see this response
}

// bodyPolicy says how much of a body is read, and what is done with it.
type bodyPolicy struct {
	received, decoded limit // of the body before and after its content codings are undone

	document page.Document // take text from it, if it is small enough; otherwise it is a download

	parse        bool // parse it for links and content
	quote        bool // put its text into the task's outcome
	process      bool // show it to the Process hook
	search       bool // it is no page, but may name requisites
	searchOnly   bool // nothing else reads it, so it is a download, and one that cannot be decoded is no error
	decode       bool // undo its content codings: for any of the above, or for robots.txt
	discard      bool // nothing reads it later, so it is not buffered
	headSuffices bool // a broken body is no error
	maybeSitemap bool // it is a seed's: a sitemap if it is small enough, and otherwise a download

	started       bool  // the body's type is known, and its reading under this policy has begun
	documentLimit limit // if it has a name, the body is read as a download because it is too large a document
}

// hasFallback reports whether a body that is too large for this policy is read on as a download.
func (p *bodyPolicy) hasFallback() bool { return p.maybeSitemap || p.document != page.NoDocument }

// bodyRules chooses the policy for each body.
type bodyRules struct {
	limits limits
	parser *page.Parser
}

func (r *bodyRules) policyFor(body *bodyFacts) bodyPolicy {
	media, success := mediaType(body.contentType), body.status/100 == 2
	p := bodyPolicy{process: body.process, headSuffices: body.redirect || body.kind == model.KindCheck}
	switch body.kind {
	case model.KindRobots:
		p.decode, p.decoded = success, limit{size: robots.MaxSize}
		p.received, p.headSuffices = p.decoded, !success
	case model.KindSubrequest:
		p.decode, p.decoded = true, lower(r.limits.page, r.limits.forDownload(media))
		if isText(media) { // so that by_type."*/*" = 0 leaves scripts and data alone, as it does pages
			p.decoded = r.limits.forPage(media)
		}
		p.received = p.decoded
	case model.KindLogin:
		p.decode, p.decoded = isHTML(media) && !body.redirect, r.limits.page
		p.received = p.decoded
	case model.KindCheck:
		p.decode, p.decoded = p.process, limit{size: r.limits.page.size}
		p.received = limit{size: checkSize}
		if p.decode {
			p.received = p.decoded
		}
	default:
		p.parse = success && body.method != http.MethodHead && r.parser.Wants(body.kind, body.seed, body.contentType)
		p.maybeSitemap = p.parse && body.seed && !r.parser.Wants(body.kind, false, body.contentType)
		p.document = body.document
		p.quote = body.kind == model.KindTask && isText(media) && !isHTML(media)
		p.decode, p.decoded = p.parse || p.quote || p.process || p.document != page.NoDocument, r.limits.forPage(media)
		switch protocol := (limit{sitemap.MaxSize, "a sitemap may be"}); {
		case p.parse && body.kind == model.KindSitemap:
			p.decoded, p.received = protocol, protocol
		case p.maybeSitemap:
			p.decoded, p.received = protocol, lower(protocol, r.limits.forDownload(media))
		case p.parse:
			p.received = p.decoded
		case !success || p.decode && !body.archive || p.document != page.NoDocument:
			p.received = lower(p.decoded, r.limits.forDownload(media))
		default:
			p.received = r.limits.forDownload(media)
		}
		if success && !p.parse && p.document == page.NoDocument && r.parser.HasRequisites(body.kind, body.requisite, body.contentType) {
			p.search, p.searchOnly, p.decode = true, !p.decode, true
		}
	}
	p.discard = !p.decode && !body.archive
	return p
}
