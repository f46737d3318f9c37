package page

import (
	"bytes"
	"strings"
)

// media sorts content types by how they are read.
type media uint8

const (
	mediaOther media = iota
	mediaHTML
	mediaXHTML
	mediaSVG
	mediaCSS
	mediaScript
	mediaManifest
	mediaText
	mediaMarkdown
	mediaPDF
	mediaDownload // a type that says only that the body is a file
	mediaList     // any other type that sitemaps and feeds are served as
)

func mediaOf(contentType string) media {
	essence, _, _ := strings.Cut(contentType, ";")
	if essence == "text/html" {
		return mediaHTML
	}
	if end := strings.IndexAny(strings.TrimSpace(essence), ", "); end >= 0 {
		essence = strings.TrimSpace(essence)[:end]
	}
	switch strings.ToLower(strings.TrimSpace(essence)) {
	case "text/html":
		return mediaHTML
	case "application/xhtml+xml":
		return mediaXHTML
	case "image/svg+xml":
		return mediaSVG
	case "text/css":
		return mediaCSS
	case "text/javascript", "application/javascript", "application/x-javascript", "application/ecmascript", "text/ecmascript":
		return mediaScript
	case "application/manifest+json":
		return mediaManifest
	case "text/plain":
		return mediaText
	case "text/markdown", "text/x-markdown":
		return mediaMarkdown
	case "application/pdf", "application/x-pdf":
		return mediaPDF
	case "application/octet-stream", "binary/octet-stream", "application/download", "application/x-download", "application/force-download":
		return mediaDownload
	case "text/xml", "application/xml", "application/rss+xml", "application/x-rss+xml", "application/atom+xml",
		"application/rdf+xml", "application/gzip", "application/x-gzip", "":
		return mediaList
	}
	return mediaOther
}

// mayBeSitemap reports whether sitemaps and feeds are served with such a type.
func (m media) mayBeSitemap() bool { return m == mediaList || m == mediaText || m == mediaDownload }

// opensAsXML reports whether a body served as HTML may be a sitemap after all.
func opensAsXML(body []byte) bool {
	body = bytes.TrimLeft(body, bom+" \t\r\n")
	for _, opening := range [...]string{"<?xml", "<urlset", "<sitemapindex", "<rss", "<feed"} {
		if bytes.HasPrefix(body, []byte(opening)) {
			return true
		}
	}
	return false
}

// OpensAsSitemap reports whether a body served as HTML begins as a sitemap or feed does, and not as XHTML.
func OpensAsSitemap(body []byte) bool {
	return opensAsXML(body) && !bytes.Contains(body[:min(len(body), prescanSize)], []byte("<html"))
}
