package form

import (
	"mime/multipart"
	"net/url"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/troupe-crawler/troupe/internal/wire"
)

// charsetOf returns the encoding that a form is sent in: the first known one of its accept-charset, or else the page's.
func charsetOf(accepted, page string) string {
	for _, label := range append(strings.Fields(strings.ReplaceAll(accepted, ",", " ")), page) {
		if e, err := htmlindex.Get(label); err == nil {
			if name, _ := htmlindex.Name(e); !strings.HasPrefix(name, "utf-16") && name != "replacement" {
				return name
			}
			break
		}
	}
	return "utf-8"
}

// Encode returns the body of a form's POST with its content type, or the query of its GET.
// secrets has the values of the secret fields, by name.
func Encode(f *wire.LoginForm, secrets map[string]string) (data, contentType string) {
	var out strings.Builder
	if f.Post && f.Enctype == "multipart/form-data" {
		parts := multipart.NewWriter(&out)
		for name, value := range encoded(f, secrets) {
			_ = parts.WriteField(name, value) // a Builder does not fail
		}
		_ = parts.Close()
		return out.String(), parts.FormDataContentType()
	}
	if f.Post && f.Enctype == "text/plain" {
		for name, value := range encoded(f, secrets) {
			out.WriteString(name + "=" + value + "\r\n")
		}
		return out.String(), f.Enctype
	}
	for name, value := range encoded(f, secrets) {
		out.WriteString("&" + url.QueryEscape(name) + "=" + url.QueryEscape(value))
	}
	return strings.TrimPrefix(out.String(), "&"), "application/x-www-form-urlencoded"
}

// encoded yields the form's entries in its charset, with CRLF for each line break.
func encoded(f *wire.LoginForm, secrets map[string]string) func(yield func(name, value string) bool) {
	lineBreaks := strings.NewReplacer("\r\n", "\r\n", "\r", "\r\n", "\n", "\r\n")
	return func(yield func(name, value string) bool) {
		for _, field := range f.Fields {
			value, isSecret := secrets[field.Name]
			if !isSecret {
				value = field.Value
			}
			if !yield(InCharset(f.Charset, field.Name), InCharset(f.Charset, lineBreaks.Replace(value))) {
				return
			}
		}
	}
}

// InCharset encodes text as a form does: a character that the charset lacks becomes a reference such as &#8364;.
func InCharset(charset, text string) string {
	e, err := htmlindex.Get(charset)
	if err != nil {
		return text
	}
	text, _ = encoding.HTMLEscapeUnsupported(e.NewEncoder()).String(text) // it escapes what it could fail on
	return text
}
