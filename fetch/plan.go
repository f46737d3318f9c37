package fetch

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/troupe-crawler/troupe/fetch/internal/page/sitemap"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/robots"
	"github.com/troupe-crawler/troupe/internal/settings"
)

// checkSize bounds a checked link's body, which is read only to keep the connection.
const checkSize = 32 << 10

// limit is a size, and its name in an error. Reaching one without a name is no error.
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

// forPage heeds by_type only where it names the very type, so that "*/*" = 0 leaves pages alone.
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

// plan is what becomes of a body, decided from its head.
type plan struct {
	arriving, decoded limit
	parse             bool // for links and content
	quote             bool // a task's text goes into its outcome
	decode            bool // for those two, a hook, or robots.txt
	discard           bool // nothing reads it later
	headSuffices      bool // a broken body is no error
	tentative         bool // a seed that is a sitemap if it is small enough, and otherwise a download
}

func (x *exchange) makePlan(seed bool) plan {
	status, media := x.head.Status, mediaType(x.result.ContentType)
	success := status/100 == 2
	p := plan{headSuffices: x.result.Location != "" || x.kind == model.KindCheck}
	switch x.kind {
	case model.KindRobots:
		p.decode, p.decoded = success, limit{size: robots.MaxSize}
		p.arriving, p.headSuffices = p.decoded, !success
	case model.KindCheck:
		p.decode, p.decoded = x.processes(), limit{size: x.limits.page.size}
		if p.arriving = (limit{size: checkSize}); p.decode {
			p.arriving = p.decoded
		}
	default:
		p.parse = success && x.method != http.MethodHead && x.parser.Wants(x.kind, seed, x.result.ContentType)
		p.tentative = p.parse && seed && !x.parser.Wants(x.kind, false, x.result.ContentType)
		p.quote = x.kind == model.KindTask && isText(media) && !isHTML(media)
		p.decode, p.decoded = p.parse || p.quote || x.processes(), x.limits.forPage(media)
		switch protocol := (limit{sitemap.MaxSize, "a sitemap may be"}); {
		case p.parse && x.kind == model.KindSitemap:
			p.decoded, p.arriving = protocol, protocol
		case p.tentative:
			p.decoded, p.arriving = protocol, lower(protocol, x.limits.forDownload(media))
		case p.parse:
			p.arriving = p.decoded
		case !success || p.decode && !x.archive:
			p.arriving = lower(p.decoded, x.limits.forDownload(media))
		default:
			p.arriving = x.limits.forDownload(media)
		}
	}
	p.discard = !p.decode && !x.archive
	return p
}

// processes reports whether the Process hook is to see an answer with this status.
func (x *exchange) processes() bool {
	status := x.head.Status
	return x.process && status != http.StatusRequestTimeout && status != http.StatusTooManyRequests && status/100 != 5
}

// exceeded marks the result as cut at l.
func (x *exchange) exceeded(l limit) {
	x.result.Truncated = x.kind != model.KindCheck
	if l.name != "" {
		x.note(model.ErrLimit, "the body is larger than "+l.String())
	}
}
