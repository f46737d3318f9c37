package mirror

import "testing"

// These are "表" and "能" in Shift_JIS. Each ends in the byte of a backslash.
const table, ability = "\x95\x5c", "\x94\x5c"

func expectFiles(t *testing.T, files, want map[string]string) {
	t.Helper()
	for name, content := range want {
		if files[name] != content {
			t.Errorf("%s:\n got %q\nwant %q", name, files[name], content)
		}
	}
}

func TestStyleSheetsInheritTheCharsetOfTheirPage(t *testing.T) {
	const link = `<link rel="stylesheet" href="b.css">`
	served, rendered := answer("/page", "text/html; charset=shift_jis", link), answer("/page", "text/html; charset=shift_jis", "Shell")
	rendered.DOM = link
	for _, page := range []exchange{served, rendered} {
		files, _ := mirrorOf(t, page, answer("/owl", "image/png", "owl"), answer("/a.css", cssType, `a { content: "`+ability+`" }`),
			answer("/b.css", cssType, `@import "a.css"; b { content: "`+table+`"; background: url(/owl) }`))
		expectFiles(t, files, map[string]string{"a.css": `a { content: "能" }`, "b.css": `@import "a.css"; b { content: "表"; background: url(owl.png) }`})
	}
}

func TestXHTMLBecomesHTMLThatMeansTheSame(t *testing.T) {
	const start = `<?xml version="1.0" encoding="Shift_JIS"?>`
	files, _ := mirrorOf(t, answer("/", "application/xhtml+xml", start+`<b/>`+table+`<br/><canvas/><svg/><![CDATA[<i> & ]]>&amp;`+
		`<script>a &lt; b <![CDATA[&& c &lt;]]></script><style>a &gt; b {}</style>`))
	expectFiles(t, files, map[string]string{"index.html": start + `<meta charset="utf-8"><b/></b>表<br/><canvas/></canvas><svg/>&lt;i&gt; &amp; &amp;` +
		`<script>a < b && c &lt;</script><style>a > b {}</style>`})
}

func TestFilesOfTheWrongTypeAreSavedAsWhatTheyAre(t *testing.T) {
	const script = `document.write('<a href="/owl">')`
	files, _ := mirrorOf(t, answer("/", "text/html", `<a href="/owl">`), answer("/owl", "image/png", "owl"),
		answer("/look.css", "text/plain", "a { b: url(/owl) }"), answer("/menu.php", "text/html", script), exchange{URL: host + "/gone.js", Head: "302 Found\nLocation: /"},
		answer("/page", "text/html", `<script src="menu.php"></script><script src="gone.js"></script>`))
	expectFiles(t, files, map[string]string{"look.css": "a { b: url(owl.png) }", "menu.php.html": script, "index.html": `<a href="owl.png">`})
}

func TestOnlyTheAddressesOfAnSVGFileChange(t *testing.T) {
	picture := func(owl, absent string) string {
		return `<?xml version='1.0'?><?xml-stylesheet href="` + absent + `"?><svg viewBox='0 0 1 1' id=' href="/owl"'><title/><style><![CDATA[a { fill: url(` + owl + `) }]]></style>` +
			`<a xlink:href="` + absent + `"><image href="` + owl + `" style="mask: url(` + owl + `)"/></a><use href='#a'/><text>href="/owl" ` + table + `</text></svg>`
	}
	files, _ := mirrorOf(t, answer("/owl", "image/png", "owl"), answer("/map.svg", svgType, picture("/owl", "/absent?a&amp;b")))
	expectFiles(t, files, map[string]string{"map.svg": picture("owl.png", host+"/absent?a&amp;b")})
}
