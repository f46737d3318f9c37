package settings

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/troupe-crawler/troupe/internal/textfile"
)

// ReadSecret reads the file that cluster.secret_file names.
func ReadSecret(path string) ([]byte, error) {
	const shortest, longest = 32, 4096
	const remedy = "make one with `troupe secret` and copy it to every node"
	if path == "" {
		return nil, errors.New("cluster.secret_file is not set; " + remedy)
	}
	text, err := textfile.Read(path, longest)
	if err != nil {
		return nil, fmt.Errorf("cluster.secret_file: %w; %s", err, remedy)
	}
	secret := strings.TrimSpace(text)
	if n := utf8.RuneCountInString(secret); n < shortest {
		return nil, fmt.Errorf("cluster.secret_file: the secret in %s has %d characters and needs at least %d; %s", path, n, shortest, remedy)
	}
	return []byte(secret), nil
}
