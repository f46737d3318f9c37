package admin

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/troupe-crawler/troupe/internal/textfile"
)

const (
	tokenVariable = "TROUPE_ADMIN_TOKEN"
	maxToken      = 4096
)

// readToken gives the token of file or, without a file, of the environment; "" if
// none is set.
func readToken(file string) (string, error) {
	source, text := tokenVariable, os.Getenv(tokenVariable)
	if file != "" {
		var err error
		if text, err = textfile.Read(file, maxToken); err != nil {
			return "", fmt.Errorf("admin.token_file: %w", err)
		}
		source = "admin.token_file: " + file
	} else if text == "" {
		return "", nil
	}
	token := strings.TrimSpace(text)
	if token == "" || len(token) > maxToken || strings.ContainsFunc(token, func(r rune) bool { return r < ' ' || r > '~' }) {
		return "", fmt.Errorf("%s must hold one line of 1 to %d ASCII characters, such as `troupe secret` makes", source, maxToken)
	}
	return token, nil
}

// presentedToken takes a bearer token, or the password that a browser asked for.
func presentedToken(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return password
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// sameSecret compares hashes, so that its time does not even tell the length.
func sameSecret(a, b string) bool {
	x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(x[:], y[:]) == 1
}
