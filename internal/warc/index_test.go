package warc

import (
	"bytes"
	"encoding/json"
	"testing"
)

func TestIndexKeepsASiteTextInItsString(t *testing.T) {
	c := Capture{URL: `http://a.test/?q=\`, MediaType: "x\",\"status\":\"1\né\xff", Status: 200}
	line := Index(&c)
	var got struct{ URL, Mime, Status string }
	err := json.Unmarshal(append(line[bytes.IndexByte(line, '{'):], '}'), &got)
	if err != nil || got.URL != c.URL || got.Mime != `x","status":"1???` || got.Status != "200" {
		t.Errorf("got %+v from %s: %v", got, line, err)
	}
}
