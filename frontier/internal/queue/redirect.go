package queue

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/troupe-crawler/troupe/frontier/internal/pack"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// maxHopBytes bounds a redirect's result that waits in a queue for the end of its chain.
const maxHopBytes = 16 << 10

// EncodeHop packs a redirect and its result for More.Hops, and reports whether they are small enough for that.
func EncodeHop(e *Entry, r *wire.Result) (encoded []byte, fits bool) {
	hop := *e
	hop.More = nil
	encoded, err := proto.MarshalOptions{}.MarshalAppend(new(Codec).Append(nil, &hop), r)
	return encoded, err == nil && len(encoded) <= maxHopBytes && r.Spool == ""
}

// DecodeHop is the inverse of EncodeHop.
func DecodeHop(encoded []byte) (Entry, *wire.Result) {
	in, r := pack.Reader{Rest: encoded}, new(wire.Result)
	hop := new(Codec).Read(&in)
	_ = proto.Unmarshal(in.Rest, r) // EncodeHop wrote it, and the store checks its sums
	return hop, r
}

// ReturnsWithCookie reports whether e leads back into its own chain, with a cookie that its URL has not been sent yet.
func (e *Entry) ReturnsWithCookie() bool {
	if e.More == nil || e.CookieAt == 0 {
		return false
	}
	fingerprint := urls.FingerprintString(e.URL)
	return slices.Contains(e.Chain[:e.CookieAt], fingerprint) && !slices.Contains(e.Chain[e.CookieAt:], fingerprint)
}
