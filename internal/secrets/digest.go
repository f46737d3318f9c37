package secrets

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/troupe-crawler/troupe/internal/settings"
)

// digestRounds makes each guess cost tens of milliseconds.
const digestRounds = 200_000

// NewDigester returns a function that gives a digest of a [[host]] table's secrets, by which a
// later run can notice that they have changed. It gives 0 if there are none, or they cannot be read.
//
// The digest is stored, so it must not give a secret away. It is salted and slow, and so short
// that it cannot confirm a guess: one wrong password in 65,535 has the same digest.
// The function works each digest out once, when first asked. It is for one goroutine.
func NewDigester() func(*settings.Host) uint16 {
	known := map[*settings.Host]uint16{}
	return func(host *settings.Host) uint16 {
		if _, ok := known[host]; !ok {
			known[host] = digest(host)
		}
		return known[host]
	}
}

func digest(host *settings.Host) uint16 {
	headers, err := HostHeaders(*host)
	if err != nil || !slices.ContainsFunc(headers, func(h Header) bool { return h.Secret }) {
		return 0
	}
	var text strings.Builder
	for _, h := range headers {
		text.WriteString(h.Name + ":" + h.Value + "\n")
	}
	return shortDigest(text.String(), "troupe credentials for "+host.Match)
}

func shortDigest(secret, salt string) uint16 {
	sum, err := pbkdf2.Key(sha256.New, secret, []byte(salt), digestRounds, sha256.Size)
	if err != nil {
		return 0
	}
	return max(1, binary.BigEndian.Uint16(sum))
}
