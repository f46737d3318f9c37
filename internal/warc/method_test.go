package warc

import "testing"

func TestKeyOfARequestWithABody(t *testing.T) {
	for _, c := range []struct{ method, contentType, body, want string }{
		{"GET", "", "", "a=1"},
		{"HEAD", "", "", "__wb_method=head&a=1"},
		{"POST", "application/x-www-form-urlencoded; charset=utf-8", "q=Green+tea%23&b=2", "__wb_method=post&a=1&b=2&q=green%20tea%23"},
		{"POST", "application/json", `{"q": "x y", "in": {"n": [1, 2.5], "ok": true}}`, "__wb_method=post&a=1&n=1&n.2_=2.5&ok=true&q=x+y"},
		{"PUT", "text/plain", "hi!", "__wb_method=put&__wb_post_data=agkh&a=1"},
		{"POST", "multipart/form-data; boundary=b", "--b\r\nContent-Disposition: form-data; name=f\r\n\r\nv\r\n--b--\r\n", "__wb_method=post&a=1&f=v"},
	} {
		if got := Key("http://site.test/api?a=1", c.method, RequestQuery(c.method, c.contentType, c.body)); got != "test,site)/api?"+c.want {
			t.Errorf("%s %q: got %s, want %s", c.method, c.body, got, c.want)
		}
	}
}

func TestRevisitDeclaresItsOriginalsFraming(t *testing.T) {
	for _, c := range []struct {
		chunked    bool
		head, want string
	}{
		{true, "HTTP/1.0 200 OK\r\ncontent-length: 5\r\nA: b\r\n\r\n", "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nX-Crawler-content-length: 5\r\nA: b\r\n\r\n"},
		{false, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", "HTTP/1.1 200 OK\r\nContent-Length: 5\r\nX-Crawler-Transfer-Encoding: chunked\r\n\r\n"},
	} {
		if got := string(reframe([]byte(c.head), c.chunked, 5)); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
