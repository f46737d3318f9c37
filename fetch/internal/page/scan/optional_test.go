package scan

import (
	"strings"
	"testing"
)

func TestOptionalRequisites(t *testing.T) {
	for _, c := range []struct{ page, want string }{
		{`<img DATA-SRC=a data-srcset="b 1x, c 2x" data-lazy-srcset=d data-original="/e?x&amp;y">`, "lazy a|lazy b|lazy c|lazy d|lazy /e?x&y"},
		{`<img data-lazy=true data-src="{width}.png"><div data-bg=dark data-src=/video/7><p data-bg="url('a')" data-src="b.JPG?1">`, "lazy a|lazy b.JPG?1"},
		{`<iframe src=a></iframe><iframe data-src=b></iframe>`, "frame a|link a|frame b"},
		{`<meta content=a property=og:image><meta name="twitter:image" content=b><meta property=og:image:width content=9>`, "preview a|preview b"},
		{`<link rel=alternate type=application/atom+xml href=a><link rel=alternate hreflang=de href=no><link type=application/atom+xml href=no>`, "feed a"},
		{`<script type=module>import "a"</script><script>import "no"</script><script type=importmap>{}</script>`, "import a|importmap {}"},
		{`<template><img data-src=no></template>`, ""},
	} {
		if got := strings.Join(scanHTML([]byte(c.page), Options{Requisites: true}), "|"); got != c.want {
			t.Errorf("%s: got %q, want %q", c.page, got, c.want)
		}
	}
}

var scriptCases = []struct{ script, want string }{
	{`import a,{b as c}from"a";import*as d from 'b';import"c";export{e}from"d";export * from /* x */ "e"`, "a|b|c|d|e"},
	{"// import 'no'\n/* from 'no' */ x = \"import 'no'\"; import('no'); Array.from('no'); x.from\n'no'; import 'a'", "a"},
	{"x = `import 'no' ${ {a: `from 'no'`}.a } from 'no'`; import 'a'", "a"},
	{`x = /["'/]from'no'/; y = a / b; import "a"; z = (c) / 2; return /'/; import "b"`, "a|b"},
	{`import "never closed`, ""},
}

func TestScript(t *testing.T) {
	for _, c := range scriptCases {
		var found record
		new(Scanner).Script([]byte(c.script), &found)
		if got := strings.ReplaceAll(strings.Join(found, "|"), "import ", ""); got != c.want {
			t.Errorf("%s: got %q, want %q", c.script, got, c.want)
		}
		for end := range len(c.script) { // no cut may panic
			new(Scanner).Script([]byte(c.script[:end]), &found)
		}
	}
}
