package cookies

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
)

func TestScriptsNeitherReadNorReplaceHTTPOnlyCookies(t *testing.T) {
	const page = "https://www.example.com/a/b"
	jars, err := read(strings.NewReader("#HttpOnly_www.example.com\tFALSE\t/\tFALSE\t0\tlogin\t1\n"), "cookies.txt")
	if err != nil {
		t.Fatal(err)
	}
	set(jars["example.com"], at(0), page, "session=2; HttpOnly\ntheme=dark; Domain=example.com; Secure\nother=3; Path=/c")
	j, err := Decode(jars["example.com"].Encode())
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprintf("%s", j.ForScripts(at(1), page)); got != "[theme=dark; Path=/a; Domain=example.com; Secure]" {
		t.Errorf("scripts read %s", got)
	}
	given := bytes.Fields([]byte("session=9 login=9;Path=/ new=9"))
	if got := fmt.Sprintf("%s", j.AllowedToScripts(at(1), page, given)); got != "[new=9]" {
		t.Errorf("scripts set %s", got)
	}
}

// A jar starts again when the digest of the user's cookies changes, which an upgrade must not cause.
func TestCanonicalIgnoresHTTPOnly(t *testing.T) {
	var with, without Jar
	set(&with, at(0), "http://h.example/", "a=1; HttpOnly")
	set(&without, at(0), "http://h.example/", "a=1")
	if !bytes.Equal(with.Canonical(), without.Encode()) {
		t.Errorf("%q is not %q", with.Canonical(), without.Encode())
	}
}
