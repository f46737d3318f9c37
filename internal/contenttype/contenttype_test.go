package contenttype

import "testing"

func TestChoose(t *testing.T) {
	for header, want := range map[string]string{
		"text/html; charset=gbk":                         "text/html; charset=gbk",
		"text/plain; charset=gbk, text/html":             "text/html",
		"text/html; charset=gbk, TEXT/html":              "TEXT/html; charset=gbk",
		"text/html;charset=gbk, text/html;charset=big5":  "text/html;charset=big5",
		"text/html;charset=gbk, text/plain, text/html":   "text/html",
		"text/html;charset=gbk, */*, nonsense, charset=": "text/html;charset=gbk",
		`text/html; x=", text/plain"`:                    `text/html; x=", text/plain"`,
		"text/html charset=gbk":                          "text/html charset=gbk",
		"":                                               "",
	} {
		if got := Choose(header); got != want {
			t.Errorf("%q: got %q, want %q", header, got, want)
		}
	}
}

func TestCharset(t *testing.T) {
	for contentType, want := range map[string]string{
		"text/html; charset=gbk; secure":              "gbk",
		"text/html;; CHARSET=gbk ; charset=big5":      "gbk",
		`text/html; x="a\";charset=no"; charset="gbk`: "gbk",
		`text/html; charset=; charset="gbk"x`:         "gbk",
		"text/html; mycharset=gbk":                    "",
		"text/html":                                   "",
	} {
		if got := Charset(contentType); got != want {
			t.Errorf("%q: got %q, want %q", contentType, got, want)
		}
	}
}
