package fetch

import (
	"testing"
)

func TestADoubledContentTypeKeepsItsCharset(t *testing.T) {
	f := fetcher(t, nil)
	for _, headers := range []string{
		"Content-Type: text/html; charset=koi8-r\r\nContent-Type: text/html\r\n",
		"Content-Type: text/plain; charset=gbk, text/html; charset=koi8-r\r\nContent-Type: */*\r\n",
	} {
		r := get(t, f, serve(t, keeping(reply(200, headers, "<title>\xc1</title>"))).url+"/")
		if r.Title != "а" || r.ContentType != "text/html; charset=koi8-r" {
			t.Errorf("%q: got %q as %q", headers, r.Title, r.ContentType)
		}
	}
}
