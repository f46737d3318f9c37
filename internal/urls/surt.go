package urls

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// SURT returns the key under which pywb looks a URL up in a CDXJ index, such as
// "com,example)/docs?a=1&b=2". Many URLs share a key: it has no scheme, "www.",
// letter case, needless escape, trailing slash or well-known session id, and its
// query is sorted.
func SURT(url string) string {
	p := Split(url)
	key := make([]byte, 0, 256) // on the stack

	host := strings.Trim(strings.ReplaceAll(p.Host, "..", "."), ".[]")
	if rest, ok := strings.CutPrefix(host, "www"); ok {
		if rest, ok = strings.CutPrefix(strings.TrimLeft(rest, "0123456789"), "."); ok {
			host = rest
		}
	}
	for dot := strings.LastIndexByte(host, '.'); dot >= 0; dot = strings.LastIndexByte(host, '.') {
		key, host = append(append(key, host[dot+1:]...), ','), host[:dot]
	}
	key = append(key, host...)
	if p.Port != "" && p.Port != "0" {
		key = append(append(key, ':'), p.Port...)
	}
	key = append(append(key, ')'), surtPath(p.Path)...)
	if query := surtQuery(p.Query); query != "" {
		key = append(append(key, '?'), query...)
	}
	return string(key)
}

// Session ids are no part of a key: ASP.NET's in a folder of their own, and those
// of Java, PHP, ASP and ColdFusion in the query.
var (
	sessionFolder = regexp.MustCompile(`/\(([[:alnum:]]{24}|([a-z]\([[:alnum:]]{24}\))+)\)/`)
	sessionParam  = regexp.MustCompile(`((jsessionid|phpsessid|sid)=[[:alnum:]]{32}|aspsessionid[a-z]{8}=[a-z]{24}|cfid=[^&]+&cftoken=[^&]+)(&|$)`)
)

func surtPath(path string) string {
	path = reescape(path)
	if strings.Contains(path, "//") || strings.Contains(path, "/.") {
		var kept []string
		for segment := range strings.SplitSeq(path[1:], "/") {
			if segment == ".." && len(kept) > 0 {
				kept = kept[:len(kept)-1]
			} else if segment != "." {
				kept = append(kept, segment)
			}
		}
		path = "/" + strings.Join(slices.DeleteFunc(kept, func(s string) bool { return s == "" }), "/")
	}
	if page := strings.LastIndex(path, ".aspx"); page >= 0 {
		path = sessionFolder.ReplaceAllLiteralString(path[:page], "/") + path[page:]
	}
	if len(path) > 1 {
		path = strings.TrimSuffix(path, "/")
	}
	return path
}

func surtQuery(query string) string {
	query = reescape(query)
	if strings.Contains(query, "sid=") || strings.Contains(query, "sessionid") || strings.Contains(query, "cfid=") {
		query = sessionParam.ReplaceAllLiteralString(query, "")
	}
	if !strings.Contains(query, "&") {
		return query
	}
	pairs := strings.Split(query, "&")
	slices.SortFunc(pairs, func(a, b string) int {
		nameA, _, _ := strings.Cut(a, "=")
		nameB, _, _ := strings.Cut(b, "=")
		return cmp.Or(strings.Compare(nameA, nameB), strings.Compare(a, b))
	})
	return strings.Join(pairs, "&")
}

// reescape undoes every layer of escapes, escapes only what cannot stand in a
// key, and gives the result in lower case.
func reescape(text string) string {
	if !strings.Contains(text, "%") {
		return strings.ToLower(text)
	}
	var plain, out []byte
	for i := range len(text) {
		plain = append(plain, text[i])
		for n := len(plain); n >= 3 && plain[n-3] == '%'; n = len(plain) {
			c, err := strconv.ParseUint(string(plain[n-2:]), 16, 8)
			if err != nil {
				break
			}
			plain = append(plain[:n-3], byte(c))
		}
	}
	for _, c := range plain {
		if c <= ' ' || c >= 0x7f || c == '#' || c == '%' {
			out = appendEscape(out, c)
		} else {
			out = append(out, c)
		}
	}
	return strings.ToLower(string(out))
}
