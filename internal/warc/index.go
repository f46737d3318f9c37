package warc

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
)

// Index returns the CDXJ line of the answer's record, without its place in a file and the closing brace.
// It returns nil for a record that must not be replayed: a 304, which replay tools show as an
// empty page, and a body that broke off, which would stand beside the whole one of a later try.
//
// Its digest never covers chunk framing, so a revisit's line always matches its original's.
func Index(c *Capture) []byte {
	if c.Status == http.StatusNotModified || c.Cut != "" && c.Cut != CutLength && c.Status/100 != 3 {
		return nil
	}
	mediaType := cmp.Or(c.MediaType, "unk")
	if c.Original != nil {
		mediaType = "warc/revisit"
	}
	key := c.URL // of a resource record, as replay tools look it up
	if !strings.HasPrefix(key, "urn:") {
		key = Key(key, c.Method, c.Query)
	}
	line := make([]byte, 0, len(key)+len(c.URL)+len(mediaType)+112)
	line = c.Date.UTC().AppendFormat(append(append(line, key...), ' '), "20060102150405")
	line = appendString(append(line, ` {"url":`...), c.URL)
	if c.Method != "" && c.Method != http.MethodGet {
		query, _ := json.Marshal(c.Query) // any string can be encoded
		line = append(append(appendString(append(line, `,"method":`...), c.Method), `,"requestBody":`...), query...)
	}
	line = appendString(append(line, `,"mime":`...), mediaType)
	line = strconv.AppendInt(append(line, `,"status":"`...), int64(c.Status), 10)
	return appendString(append(line, `","digest":`...), cmp.Or(strings.TrimPrefix(c.Digest, digestPrefix), "-"))
}

// appendString quotes text that is printable ASCII, as URLs and media types are.
func appendString(dst []byte, text string) []byte {
	dst = append(dst, '"')
	for _, c := range text {
		switch {
		case c < ' ' || c > '~':
			c = '?'
		case c == '"' || c == '\\':
			dst = append(dst, '\\')
		}
		dst = append(dst, byte(c))
	}
	return append(dst, '"')
}
