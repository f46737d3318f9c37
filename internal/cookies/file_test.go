package cookies

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const export = "# Netscape HTTP Cookie File\n\n" +
	".example.com\tTRUE\t/\tFALSE\t0\tall\ta b\n" +
	"#HttpOnly_www.example.com\tFALSE\t/\tTRUE\t4102444800.5\tlogin\tsecret\n" +
	"www.example.com\tFALSE\t/\tFALSE\t1000\told\tx\n" +
	"localhost:3000\tFALSE\t/\tFALSE\t-1\tempty\t\n"

func TestReadFileAsSaved(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(export)
	for form, text := range map[string]string{
		"clean":      export,
		"Notepad":    "\ufeff" + strings.ReplaceAll(export, "\n", "\r\n"),
		"bare CR":    strings.ReplaceAll(export, "\n", "\r"),
		"UTF-16":     utf16,
		"spaces":     strings.ReplaceAll(export, "\t", "    "),
		"padded":     strings.ReplaceAll(export, "\n", " \t\n  "),
		"lower case": strings.NewReplacer("TRUE", "true", "FALSE", "false", "\t0\t", "\t\t").Replace(export),
		"quoted":     regexp.MustCompile(`[^\t\n]+`).ReplaceAllString(export, `"$0"`),
		"joined":     export + "\ufeff" + export,
	} {
		path := filepath.Join(t.TempDir(), "cookies.txt")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		jars, err := ReadFile(path)
		if err != nil || len(jars) != 2 {
			t.Fatalf("%s: %d jars, %v", form, len(jars), err)
		}
		for _, c := range [][3]string{
			{"example.com", "https://www.example.com/", "all=a b; login=secret"},
			{"example.com", "http://www.example.com/", "all=a b"},
			{"example.com", "https://a.www.example.com/", "all=a b"},
			{"localhost", "http://localhost:3000/", "empty="},
		} {
			if got := jars[c[0]].Header(at(0), c[1]); string(got) != c[2] {
				t.Errorf("%s: %s gets %q, want %q", form, c[1], got, c[2])
			}
		}
	}
}

func TestErrorsNameTheCauseButNoValue(t *testing.T) {
	for text, want := range map[string]string{
		"#\r\nCookie: a=secret":                     "line 2: a cookie needs seven fields",
		"a b/\tTRUE\t/\tFALSE\t0\ta\tsecret":        "line 1: the first field",
		"h\tsecret\t/\tFALSE\t0\ta\tb":              "second field",
		"h\tTRUE\tsecret\tFALSE\t0\ta\tb":           "third field",
		"h\tTRUE\t/\tsecret\t0\ta\tb":               "fourth field",
		"h\tTRUE\t/\tFALSE\tsecret\ta\tb":           "fifth field",
		"h\tTRUE\t/\tFALSE\t0\ta\tsecret; b=1":      "semicolon",
		"h\tTRUE\t/\tFALSE\t0\ta\tsecret\th\tTRUE":  "over seven fields",
		`[{"name": "a", "value": "secret"}]` + "\n": "is JSON",
		"SQLite format 3\x00secret":                 "not UTF-8 text",
	} {
		_, err := read(strings.NewReader(text), "c.txt")
		if err == nil || !strings.HasPrefix(err.Error(), "c.txt: ") || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzReadFile(f *testing.F) {
	f.Add(export)
	f.Add("[::1] true / 0 1e30 a b c\r")
	f.Fuzz(func(t *testing.T, text string) {
		jars, _ := read(strings.NewReader(text), "c.txt")
		for _, j := range jars {
			reload(t, j)
		}
	})
}
