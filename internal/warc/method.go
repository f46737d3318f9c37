package warc

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/troupe-crawler/troupe/internal/urls"
)

// maxRequestQuery is how much of a request's body replay tools put into a key.
const maxRequestQuery = 4096

// Key returns the index key of a request. Replay tools look up any method but GET under its URL
// with the method and query added, so that its answer does not replace the page. query is from [RequestQuery].
func Key(target, method, query string) string {
	if method == "" || method == http.MethodGet {
		return urls.SURT(target)
	}
	target = urls.WithoutRoute(target)
	if strings.Contains(target, "?") {
		target += "&__wb_method=" + method
	} else {
		target += "?__wb_method=" + method
	}
	if query != "" {
		// SURT undoes this, and escapes only what cannot stand in a key.
		target += "&" + url.PathEscape(query)
	}
	return urls.SURT(target)
}

// RequestQuery writes the body of a POST or PUT as the query that pywb makes of it. An index line has it as requestBody.
func RequestQuery(method, contentType, body string) string {
	if method != http.MethodPost && method != http.MethodPut || body == "" {
		return ""
	}
	var query string
	ok := false
	switch media, params, _ := mime.ParseMediaType(contentType); {
	case media == "application/x-www-form-urlencoded":
		decoded, _ := url.QueryUnescape(body) // with a stray "%", the body stays as it is
		query, ok = cmp.Or(decoded, body), utf8.ValidString(body)
	case strings.HasPrefix(media, "multipart/"):
		query, ok = multipartQuery(body, params["boundary"])
	case media == "application/json":
		query, _ = jsonQuery(body)
		ok = true
	case media == "text/plain":
		query, ok = jsonQuery(body)
	}
	if !ok {
		query = "__wb_post_data=" + base64.StdEncoding.EncodeToString([]byte(body[:min(len(body), maxRequestQuery)]))
	}
	return query[:min(len(query), maxRequestQuery)]
}

func queryPair(name, value string) string {
	return url.QueryEscape(name) + "=" + url.QueryEscape(value)
}

func multipartQuery(body, boundary string) (query string, ok bool) {
	var pairs []string
	for parts := multipart.NewReader(strings.NewReader(body), boundary); ; {
		part, err := parts.NextPart()
		if err != nil {
			return strings.Join(pairs, "&"), len(pairs) > 0
		}
		value, _ := io.ReadAll(io.LimitReader(part, maxRequestQuery)) // NextPart meets the same error
		pairs = append(pairs, queryPair(part.FormName(), string(value)))
	}
}

// jsonQuery lists each value of a JSON text under the name of the nearest member. The second value with a name is under "name.2_".
func jsonQuery(body string) (query string, ok bool) {
	if !json.Valid([]byte(body)) { // which also bounds its nesting
		return "", false
	}
	decoder := json.NewDecoder(strings.NewReader(body))
	decoder.UseNumber()
	var pairs []string
	uses := map[string]int{}
	var walk func(name string)
	walk = func(name string) {
		var text string
		switch token, _ := decoder.Token(); token := token.(type) {
		case json.Delim:
			for decoder.More() {
				if token == '{' {
					key, _ := decoder.Token()
					name, _ = key.(string)
				}
				walk(name)
			}
			_, _ = decoder.Token() // the closing bracket
			return
		case string:
			text = token
		case json.Number:
			text = token.String()
		case bool:
			text = strconv.FormatBool(token)
		default:
			text = "None"
		}
		if name == "" {
			return
		}
		uses[name]++
		if n := uses[name]; n > 1 {
			name += "." + strconv.Itoa(n) + "_"
		}
		pairs = append(pairs, queryPair(name, text))
	}
	walk("")
	return strings.Join(pairs, "&"), true
}
