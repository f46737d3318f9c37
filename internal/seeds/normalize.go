package seeds

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/urls"
)

const (
	maxID       = 200
	maxBody     = 1 << 20 // and data
	maxHead     = 64 << 10
	maxPriority = 100
)

// Normalize checks a task and returns it as it is queued: with a method in upper
// case, its query merged into a parsed URL, and an id. Doing it twice changes
// nothing. Errors quote no value that could be a secret.
func Normalize(t model.Task) (model.Task, error) {
	if t.Method != "" && !httpguts.ValidHeaderFieldName(t.Method) {
		return model.Task{}, errors.New("method must be one word, such as POST")
	}
	t.Method = cmp.Or(strings.ToUpper(t.Method), http.MethodGet)
	if t.URL == "" {
		return model.Task{}, errors.New("url is missing")
	}
	var err error
	t.URL, err = urls.ParseTyped(t.URL)
	if err != nil {
		return model.Task{}, fmt.Errorf("url: %w", err)
	}
	t.URL, t.Query = withQuery(t.URL, t.Query), nil
	if err := cmp.Or(checkLimits(&t), checkHeaders(t.Headers), checkCookies(t.Cookies), checkCredentials(&t)); err != nil {
		return model.Task{}, err
	}
	if len(t.Data) > 0 {
		// A line break in it would split the outcome's line.
		var compact bytes.Buffer
		if json.Compact(&compact, t.Data) != nil {
			return model.Task{}, errors.New("data is not valid JSON")
		}
		t.Data = compact.Bytes()
	}
	t.Headers, t.Cookies = maps.Clone(t.Headers), maps.Clone(t.Cookies)
	if t.ID == "" {
		t.ID = hashRequest(&t)
	}
	return t, nil
}

// withQuery adds parameters after the URL's own, which keep their spelling.
func withQuery(address string, query map[string]string) string {
	if len(query) == 0 {
		return address
	}
	values := url.Values{}
	for name, value := range query {
		values.Set(name, value)
	}
	switch own := urls.Split(address).Query; {
	case !strings.Contains(address, "?"):
		address += "?"
	case own != "" && !strings.HasSuffix(own, "&"):
		address += "&"
	}
	return address + values.Encode()
}

func checkLimits(t *model.Task) error {
	head := len(t.Method) + len(t.URL) + len(t.Username) + len(t.Password) + len(t.Token)
	for _, pairs := range []map[string]string{t.Headers, t.Cookies} {
		for name, value := range pairs {
			head += len(name) + len(value)
		}
	}
	switch {
	case t.Method == http.MethodConnect:
		return errors.New("method CONNECT opens a tunnel, and fetches nothing")
	case len(t.ID) > maxID:
		return fmt.Errorf("id has %d bytes; use at most %d", len(t.ID), maxID)
	case !utf8.ValidString(t.ID) || strings.ContainsFunc(t.ID, unicode.IsControl):
		return errors.New("id must be text without control characters")
	case t.Priority < -maxPriority || t.Priority > maxPriority:
		return fmt.Errorf("priority is %d; use a number from %d to %d", t.Priority, -maxPriority, maxPriority)
	case len(t.Body) > maxBody:
		return fmt.Errorf("body has %d bytes; use at most %d (1 MB)", len(t.Body), maxBody)
	case len(t.Data) > maxBody:
		return fmt.Errorf("data has %d bytes; use at most %d (1 MB)", len(t.Data), maxBody)
	case head > maxHead:
		return fmt.Errorf("url, headers, cookies and credentials have %d bytes together; use at most %d", head, maxHead)
	}
	return nil
}

func checkHeaders(headers map[string]string) error {
	seen := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		switch lower := strings.ToLower(name); {
		case name == "":
			return errors.New("headers: a name is empty")
		case !httpguts.ValidHeaderFieldName(name):
			return fmt.Errorf("headers: a name has %s", forbidden(name, func(c rune) bool { return !httpguts.IsTokenRune(c) }))
		case !httpguts.ValidHeaderFieldValue(headers[name]):
			return fmt.Errorf("headers: the value of %s has %s", name, forbidden(headers[name], breaksHeader))
		case slices.Contains([]string{"host", "content-length", "transfer-encoding", "connection", "upgrade"}, lower):
			return fmt.Errorf("headers: %s is up to the crawler; remove it", name)
		case seen[lower]:
			return fmt.Errorf("headers: %s is given twice", name)
		default:
			seen[lower] = true
		}
	}
	return nil
}

func checkCookies(cookies map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(cookies)) {
		inName := forbidden(name, func(c rune) bool { return strings.ContainsRune("=; \t", c) || breaksHeader(c) })
		inValue := forbidden(cookies[name], func(c rune) bool { return c == ';' || breaksHeader(c) })
		switch {
		case name == "":
			return errors.New("cookies: a name is empty")
		case inName != "":
			return fmt.Errorf("cookies: a name has %s", inName)
		case inValue != "":
			return fmt.Errorf("cookies: the value of %q has %s", name, inValue)
		}
	}
	return nil
}

func breaksHeader(c rune) bool { return !httpguts.ValidHeaderFieldValue(string(c)) }

// forbidden describes the first character of text that isForbidden, or returns "".
// It shows no other character, because the text may be a secret.
func forbidden(text string, isForbidden func(rune) bool) string {
	for _, c := range text {
		if isForbidden(c) {
			return fmt.Sprintf("the character %q, which is not allowed there", c)
		}
	}
	return ""
}

func checkCredentials(t *model.Task) error {
	switch {
	case strings.Contains(t.Username, ":"):
		return errors.New("username has a colon; give the password under password")
	case !httpguts.ValidHeaderFieldValue(t.Token):
		return fmt.Errorf("token has %s", forbidden(t.Token, breaksHeader))
	case t.Token != "" && t.Username+t.Password != "":
		return errors.New("give either a token or a username and password, not both")
	}
	return nil
}

// hashRequest makes a task's default id. Stored tasks are known by it, so a change
// here would send them again. Ids are shown, so the password is left out: it could
// be guessed from its hash.
func hashRequest(t *model.Task) string {
	var data []byte
	add := func(texts ...string) {
		data = binary.AppendUvarint(data, uint64(len(texts)))
		for _, text := range texts {
			data = append(binary.AppendUvarint(data, uint64(len(text))), text...)
		}
	}
	var headers, cookies []string
	for name, value := range t.Headers {
		headers = append(headers, strings.ToLower(name)+":"+value)
	}
	for name, value := range t.Cookies {
		cookies = append(cookies, name+"="+value)
	}
	slices.Sort(headers)
	slices.Sort(cookies)
	add(t.Method, t.URL, t.Body, t.Username, t.Token)
	add(headers...)
	add(cookies...)
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}
