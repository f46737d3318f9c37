package model

import (
	"encoding/binary"
	"iter"
)

// Kind says why a URL is fetched. The numbers are stored.
type Kind uint8

// The kinds of URL.
const (
	KindPage      Kind = iota
	KindRequisite      // an image, script or style sheet of a page
	KindSitemap
	KindCheck // a link that leaves the scope: requested, but not followed
	KindTask
	KindRobots // robots.txt, or a hop on the way to it
	// KindSubrequest is a request that a page makes while it is rendered. It is never stored, and has no outcome.
	KindSubrequest
	KindLogin // a request that makes or checks a login; it has no outcome either
)

func (k Kind) String() string {
	return [...]string{"page", "requisite", "sitemap", "check", "task", "robots", "subrequest", "login"}[k]
}

// Link is a URL found on a page. Its hashes are taken by the Worker, since
// Workers are many and the Frontier is one.
type Link struct {
	URL         []byte // in WHATWG form, without fragment or credentials
	Fingerprint uint64 // urls.Fingerprint of URL
	Partition   Partition
	Kind        Kind
	Requisite   RequisiteType
	// SeedSitemap is the seed that lists the link as a sitemap or feed, if any. It is only for
	// asking what a crawl would do with the link, and Links does not keep it.
	SeedSitemap string
}

// Links is a list of Link packed into one allocation.
type Links []byte

const linkHead = 1 + 1 + 8 + 4

// Append adds a link.
func (l Links) Append(link Link) Links {
	l = append(l, byte(link.Kind)|byte(link.Requisite)<<4, byte(link.Partition))
	l = binary.LittleEndian.AppendUint64(l, link.Fingerprint)
	l = binary.LittleEndian.AppendUint32(l, uint32(len(link.URL)))
	return append(l, link.URL...)
}

// All yields the links in order. Their URLs point into l.
func (l Links) All() iter.Seq[Link] {
	return func(yield func(Link) bool) {
		for len(l) >= linkHead {
			end := linkHead + int(binary.LittleEndian.Uint32(l[10:]))
			if end > len(l) || !yield(Link{l[linkHead:end], binary.LittleEndian.Uint64(l[2:]), Partition(l[1]), Kind(l[0] & 15), RequisiteType(l[0] >> 4), ""}) {
				return
			}
			l = l[end:]
		}
	}
}
