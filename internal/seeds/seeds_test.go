package seeds

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/troupe-crawler/troupe/internal/urls"
)

func readAll(name, text string) (seeds []string, problems []Problem, err error) {
	err = Read(strings.NewReader(text), name, func(url string) { seeds = append(seeds, url) }, func(p Problem) { problems = append(problems, p) })
	return seeds, problems, err
}

func TestFormsOfOneList(t *testing.T) {
	want := []string{"https://a.com/", "https://b.org/x"}
	utf16, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String("Name\tURL\r\nA\ta.com\r\nB\tb.org/x")
	for form, text := range map[string]string{
		"plain":               "https://a.com/\nhttps://b.org/x\n",
		"Notepad":             "\ufeffhttps://a.com/\r\nhttps://b.org/x\x1a",
		"bare CR":             "a.com\rb.org/x\r",
		"UTF-16":              utf16,
		"untidy":              "# sites, \"old\n\n  HTTPS://A.COM\t\n\u00a0b.org/x\u200b # B, Inc.\n#c.com",
		"wrapped":             "\"https://a.com/\",\n<https://b.org/x>,\n",
		"one column":          "Our sites\n\nURL\n\"a.com\"\nb.org/x",
		"quoted":              "Name,URL\n\"Shop, \"\"Inc.\"\"\",https://a.com/\n\"Two\n# lines\", \"https://b.org/x\"",
		"stray quotes":        "Name,URL\n12\" records,a.com\n\"Best\" shop,b.org/x",
		"title":               "Our sites;\n;\nurl;Name\nhttps://a.com/;x\n;\nhttps://b.org/x;x",
		"title like a header": "Links\nName,Website\nA,a.com\nB,b.org/x",
		"sep":                 "sep=|\nhttps://a.com/|1,5\nhttps://b.org/x|2",
		"another language":    "Liste\nAdresse;Nom\nhttps://a.com/;Caf\xe9\nhttps://b.org/x;B",
		"ranked":              "1,a.com\n2,b.org/x",
		"no header":           "a.com,Shop\nb.org/x,Other",
		"notes after a space": "https://a.com/, a shop\nhttps://b.org/x, another",
		"a tab on one line":   "a.com\nb.org/x\tnote",
		"indented":            "a.com\t\n\tb.org/x\t",
		"numbered":            "#,URL\n1,a.com\n2,b.org/x",
		"other columns":       "Name,Mail,Price,File,Start\nA.com Ltd,x@c.com,12.50,notes.md,a.com\nB,y@c.com,3,all.zip,b.org/x",
		"other URLs":          "Site,Logo URL,Website\nAmazon.com,https://c.com/1.png,a.com\nB,https://c.com/2.png,b.org/x",
		"decimal commas":      "Preis;Link\n1,50;https://a.com/\n2,00;https://b.org/x",
		"joined":              "url,n\na.com,1\n\ufeffurl,n\nb.org/x,2",
	} {
		for _, name := range []string{"seeds.csv", "-"} {
			if got, problems, err := readAll(name, text); !slices.Equal(got, want) || problems != nil || err != nil {
				t.Errorf("%s as %s: got %q, %v, %v", form, name, got, problems, err)
			}
		}
	}
}

func TestSeparatorsInsideURLs(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"s.txt", "https://a.com/@1,2\nhttps://a.com/x;v=1,2", "https://a.com/@1,2 https://a.com/x;v=1,2"},
		{"s.txt", "https://a.com/?u=1,https://b.org/", "https://a.com/?u=1,https://b.org/"},
		{"s.txt", "https://a.com/;jsessionid=1", "https://a.com/;jsessionid=1"},
		{"s.csv", "url\nhttps://a.com/x,y", "https://a.com/x,y"},
		{"s.csv", "\"https://a.com/x,y\"\nb.org", "https://a.com/x,y https://b.org/"},
		{"s.csv", "https://a.com/x,y\nb.org\nc.org", "https://a.com/x,y https://b.org/ https://c.org/"},
		{"s.csv", "https://a.com/x,Shop", "https://a.com/x"},
		{"s.csv", "n;url\n1;https://a.com/x,y", "https://a.com/x,y"},
	} {
		if got, problems, err := readAll(c.name, c.text); strings.Join(got, " ") != c.want || problems != nil || err != nil {
			t.Errorf("%q in %s: got %q, %v, %v", c.text, c.name, got, problems, err)
		}
	}
}

func TestBareNames(t *testing.T) {
	for text, want := range map[string]string{
		"docs.rs": "https://docs.rs/", "bücher.de": "https://xn--bcher-kva.de/", "u.github.io": "https://u.github.io/",
		"wiki.internal": "https://wiki.internal/", "wiki:8443": "https://wiki:8443/", "localhost": "http://localhost/",
		"10.0.0.1:81/a": "http://10.0.0.1:81/a", "http://wiki": "http://wiki/",
		"Smith": "", "12.50": "", "12:30": "", "2024": "", "1.2.3": "", "report.pdf": "", "a@b.com": "", "n/a": "", "Room:12": "",
	} {
		if got, err := parseSeed(text); got != want {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestProblems(t *testing.T) {
	for text, want := range map[string][]Problem{
		"not a url\r\n\r\na.com\r\nb.com c.com\r\nme@a.com\r\nhttp://a.com/\xe9\r\nx\x1b[0m": {
			{1, "not a url", errSpace.Error()}, {4, "b.com c.com", errSpace.Error()}, {5, "me@a.com", errEmail.Error()},
			{6, "http://a.com/\ufffd", errEncoding.Error()}, {7, "x [0m", errSpace.Error()},
		},
		"From,https://tool.com/\nName,URL\n\"A\nB\",a.com\nC,\nD,https://d.com/x,y": {
			{1, "https://tool.com/", errAboveHeader.Error()}, {5, "C,", errEmptyCell.Error()}, {6, "D,https://d.com/x,y", errExtraCells.Error()},
		},
		"Name,Site\nA,none\nB,a.com": {{2, "none", errNoURL.Error()}},
		"htp://b.com\na.com":         {{1, "htp://b.com", "not an http or https URL"}},
	} {
		if got, problems, err := readAll("s", text); len(got) != 1 || !slices.Equal(problems, want) || err != nil {
			t.Errorf("%q: got %q, %+v, %v", text, got, problems, err)
		}
	}
	if _, problems, _ := readAll("s", "https://me:secret@a.com/"); len(problems) != 1 || strings.Contains(fmt.Sprint(problems), "secret") {
		t.Errorf("a password: got %+v", problems)
	}
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		"PK\x03\x04\x14\x00":                           ".xlsx",
		"\x1f\x8b\x08":                                 "gzip",
		"a\x00.\x00c\x00o\x00m\x00":                    "not UTF-8 text",
		"a.com,b.com\nc.com,d.com":                     "columns 1 and 2",
		"n,url\n1,a.com\n\"2,b.com\n3,c.com":           "line 3: a cell opens a quote",
		"n,url\n1,a.com\n\"2,b.com\n\"3\",c.com":       "line 3: a cell opens a quote",
		"a.com\n" + strings.Repeat("x", maxSeedLine+1): "line 2 is over 1 MB",
	} {
		if _, _, err := readAll("s.csv", text); err == nil || !strings.HasPrefix(err.Error(), "s.csv: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
	broken := io.MultiReader(strings.NewReader(strings.Repeat("a.com\n", 2000)+"b.co"), iotest.ErrReader(io.ErrClosedPipe))
	err := Read(broken, "-", func(url string) {
		if url != "https://a.com/" {
			t.Errorf("half a line gave %s", url)
		}
	}, func(Problem) {})
	if !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("a broken pipe gave %v", err)
	}
}

func TestRandomTables(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for round := range 300 {
		separator, ending, width := pick(",", ";", "\t"), pick("\n", "\r\n", "\r"), 1+random.IntN(4)
		column, rows := random.IntN(width), 1+random.IntN(5)
		if round%100 == 0 {
			rows += sampleRows
		}
		text := pick("", "\ufeff") + pick("", "Our sites, 2024"+ending+ending, "# a note"+ending)
		write := func(url string, others ...string) {
			cells := make([]string, width)
			for i := range cells {
				cells[i] = pick(others...)
				if i == column {
					cells[i] = url
				}
				if strings.ContainsAny(cells[i], separator+"\"\n") || random.IntN(4) == 0 {
					cells[i] = `"` + strings.ReplaceAll(cells[i], `"`, `""`) + `"`
				}
			}
			text += strings.Join(cells, separator) + ending
		}
		write(pick("url", "Website", "Link"), "Name", "Notes", "Price")
		var want []string
		for i := range rows {
			want = append(want, fmt.Sprintf("https://h%d.com/%s", i, pick("", "a,b", "a;b=1", "?q=1")))
			write(want[i], "", "Shop, Inc.", "a;b", "1.50", "x@y.com", "a.md", `5" disk`, "two\nlines")
		}
		var got []string
		var problems []Problem
		err := Read(iotest.OneByteReader(strings.NewReader(text)), pick("s.csv", "-"), func(url string) { got = append(got, url) }, func(p Problem) { problems = append(problems, p) })
		if !slices.Equal(got, want) || problems != nil || err != nil {
			t.Fatalf("%.400q: got %.20q, %v, %v", text, got, problems, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("\ufeffTitle;\r\nurl;Name\r\na.com;\"x\ny\"\r\n", true)
	f.Add("sep=,\n#,Link\n1,http://[::1]:80/a,b\n", false)
	f.Add("# c\n<b.org> # d\r1.2.3.4\tx\n", false)
	f.Fuzz(func(t *testing.T, text string, csv bool) {
		seeds, problems, _ := readAll(map[bool]string{true: "s.csv"}[csv], text)
		for _, seed := range seeds {
			if url, err := urls.Parse(seed); url != seed {
				t.Fatalf("the seed %q parses to %q, %v", seed, url, err)
			}
		}
		for _, p := range problems {
			if p.Line < 1 || p.Line > len(text) || p.Reason == "" || strings.ContainsAny(p.Text, "\r\n\x1b") {
				t.Fatalf("got %+v", p)
			}
		}
	})
}

func BenchmarkReadMillion(b *testing.B) {
	for name, format := range map[string]string{"urls": "https://www.site-%d.com/docs/index.html\n", "ranked": "%d,site-%[1]d.com\n"} {
		b.Run(name, func(b *testing.B) {
			var text strings.Builder
			for i := range 1_000_000 {
				fmt.Fprintf(&text, format, i)
			}
			b.ReportAllocs()
			for b.Loop() {
				n := 0
				if err := Read(strings.NewReader(text.String()), "s", func(string) { n++ }, func(Problem) {}); err != nil || n != 1_000_000 {
					b.Fatal(n, err)
				}
			}
		})
	}
}
