package mirror

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

func attribute(t *html.Token, key string) string {
	for _, a := range t.Attr {
		if a.Key == key {
			return a.Val
		}
	}
	return ""
}

func setAttribute(t *html.Token, key, value string) {
	if i := slices.IndexFunc(t.Attr, func(a html.Attribute) bool { return a.Key == key }); i >= 0 {
		t.Attr[i].Val = value
	} else {
		t.Attr = append(t.Attr, html.Attribute{Key: key, Val: value})
	}
}

func (p *page) rewriteAttributes(t *html.Token) {
	t.Attr = slices.DeleteFunc(t.Attr, func(a html.Attribute) bool {
		return t.Data == "base" && a.Key == "href" || p.from.isDOM && isScript(a)
	})
	var target *file // of src or href
	loaded := map[string]string{}
	for i := range t.Attr {
		a := &t.Attr[i]
		switch role := roleOf(t, a.Key); role {
		case address:
			var f *file
			a.Val, f = p.to(a.Val)
			target = cmp.Or(f, target)
		case lazyAddress:
			// Such an attribute may also hold a colour or an id, which must stay.
			if strings.HasPrefix(a.Val, "url(") {
				a.Val = p.css(a.Val)
			} else if rewritten, f := p.to(a.Val); f != nil {
				a.Val, loaded["src"] = rewritten, rewritten
			} else if strings.HasPrefix(a.Val, "/") || extensionOf(a.Val) != "" {
				a.Val = rewritten
			}
		case candidates, lazyCandidates:
			var anyLocal bool
			a.Val, anyLocal = p.srcset(a.Val)
			if anyLocal && role == lazyCandidates {
				loaded["srcset"] = a.Val
			}
		case liveAddress:
			a.Val = p.live(a.Val)
		case style:
			a.Val = p.css(a.Val)
		case refresh:
			a.Val = p.refresh(a.Val)
		case document:
			a.Val = p.rewriteFrame(a.Val)
		case plain:
		}
	}
	p.adaptToDisk(t, target, loaded)
}

func (p *page) rewriteFrame(text string) string {
	if p.frameDepth == maxFrameDepth {
		return ""
	}
	return (&page{links: p.links, frameDepth: p.frameDepth + 1, refusals: p.refusals}).rewrite(text)
}

// adaptToDisk makes an element load its file from disk. loaded has the src and srcset that a script for lazy images would set.
func (p *page) adaptToDisk(t *html.Token, target *file, loaded map[string]string) {
	if p.from.isDOM && (t.Data == "img" || t.Data == "source" || t.Data == "iframe") {
		for _, key := range []string{"src", "srcset"} {
			if value, ok := loaded[key]; ok {
				setAttribute(t, key, value)
			}
		}
	}
	if target == nil {
		return
	}
	// A browser refuses both checks for a file on disk, and a style sheet's copy has another digest.
	t.Attr = slices.DeleteFunc(t.Attr, func(a html.Attribute) bool { return a.Key == "integrity" || a.Key == "crossorigin" })
	if t.Data == "script" {
		p.site.noteScript(target)
	}
	if t.Data == "link" {
		p.site.inherit(target, cmp.Or(attribute(t, "charset"), p.legacyCharset))
		t.Attr = slices.DeleteFunc(t.Attr, func(a html.Attribute) bool { return a.Key == "charset" })
	}
	// A script keeps its bytes, so it needs the encoding that its header, or else its page, gave it.
	label := cmp.Or(target.charset, attribute(t, "charset"), p.legacyCharset)
	if t.Data == "script" && label != "" && !strings.EqualFold(label, "utf-8") {
		setAttribute(t, "charset", label)
	}
}

// isScript reports whether an attribute runs code.
func isScript(a html.Attribute) bool {
	// Browsers skip white space and control characters in a scheme.
	scheme, _, hasScheme := strings.Cut(a.Val, ":")
	scheme = strings.Join(strings.FieldsFunc(scheme, func(r rune) bool { return r <= ' ' }), "")
	return strings.HasPrefix(a.Key, "on") || hasScheme && strings.EqualFold(scheme, "javascript") && a.Key != "title" && a.Key != "alt"
}

// role is what an attribute holds.
type role uint8

const (
	plain role = iota
	address
	liveAddress // one that only the live site can answer
	lazyAddress // one that a script moves into src
	candidates  // as srcset has them
	lazyCandidates
	style
	refresh
	document
)

func roleOf(t *html.Token, key string) role {
	switch key {
	case "href", "xlink:href", "src", "poster", "background":
		return address
	case "srcset", "imagesrcset":
		return candidates
	case "style":
		return style
	case "srcdoc":
		return document
	case "cite", "longdesc", "formaction":
		return liveAddress
	case "data-original", "data-lazy", "data-bg", "data-background", "data-background-image", "data-bg-image", "data-poster", "data-lazyload", "data-echo":
		return lazyAddress
	case "data-original-set", "data-bgset":
		return lazyCandidates
	}
	switch {
	case key == "action" && strings.EqualFold(attribute(t, "method"), "post"):
		return liveAddress
	case key == "action" && t.Data == "form", key == "data" && t.Data == "object":
		return address
	case key == "content" && strings.EqualFold(attribute(t, "http-equiv"), "refresh"):
		return refresh
	case strings.HasPrefix(key, "data-") && strings.HasSuffix(key, "srcset"):
		return lazyCandidates
	case strings.HasPrefix(key, "data-") && strings.HasSuffix(key, "src"):
		return lazyAddress
	}
	return plain
}
