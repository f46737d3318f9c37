package persistence

import (
	"crypto/sha1"
	"encoding/base32"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"

	"github.com/google/uuid"
	"github.com/klauspost/compress/gzip"

	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/version"
)

// writeWarcinfo writes the gzip member that starts a WARC file.
func writeWarcinfo(w io.Writer, name string, now time.Time, o settings.Output) error {
	var block string
	for _, field := range [][2]string{
		{"software", "troupe/" + version.Number},
		{"format", "WARC File Format 1.1"},
		{"conformsTo", "https://iipc.github.io/warc-specifications/specifications/warc-format/warc-1.1/"},
		{"operator", o.Operator},
		{"contact", o.Contact},
		{"description", o.Description},
	} {
		if value := oneLine(field[1]); value != "" {
			block += field[0] + ": " + value + "\r\n"
		}
	}
	digest := sha1.Sum([]byte(block))
	member, err := gzip.NewWriterLevel(w, gzip.StatelessCompression)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(member, "WARC/1.1\r\nWARC-Type: warcinfo\r\nWARC-Record-ID: <%s>\r\nWARC-Date: %s\r\n"+
		"WARC-Filename: %s\r\nWARC-Block-Digest: sha1:%s\r\nContent-Type: application/warc-fields\r\n"+
		"Content-Length: %d\r\n\r\n%s\r\n\r\n",
		uuid.New().URN(), now.Format(time.RFC3339), name, base32.StdEncoding.EncodeToString(digest[:]), len(block), block)
	return errors.Join(err, member.Close())
}

// oneLine keeps a user's text from starting a field of its own.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, "\uFFFD"), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r)
	}), " ")
}
