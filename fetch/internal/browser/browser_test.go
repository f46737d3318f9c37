//go:build browser

package browser

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"image/png"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/rendering"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/wire"
)

var program = flag.String("browser", "", "the browser to test with, as in render.browser")

func TestBrowserSendsCallsAndPreflights(t *testing.T) {
	w := startWeb(t, nil)
	w.serve("/get", "one")
	w.serve("/moved", "", "Location", "/get").Response.Status = 302
	w.serve("https://api.test/post", "two", "Access-Control-Allow-Origin", "*", "Access-Control-Allow-Headers", "*")
	w.serve("/worker.js", `fetch("/from-worker").then(a => a.text()).then(postMessage)`, "Content-Type", "text/javascript")
	w.serve("/from-worker", "three")
	result := w.expectTitle(scripted("", `
		const text = answer => answer.text();
		Promise.all([
			fetch("/moved").then(text),
			fetch("https://api.test/post", {method: "POST", body: new Blob(["{}"]), headers: {"X-Key": "1"}}).then(text),
			new Promise(resolve => new Worker("/worker.js").onmessage = event => resolve(event.data)),
			fetch("/get", {method: "DELETE"}).catch(() => "no"),
		]).then(all => document.title = all.join(" "))`), "one two three no")
	w.expectAsked("GET /from-worker", "GET /get", "GET /moved", "GET /worker.js", "OPTIONS https://api.test/post", "POST https://api.test/post {}")
	if got := fates(result); got[Refused] != 1 {
		t.Errorf("fates: %v, want one refused", got)
	}
}

func TestBrowserHasNoNetwork(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	udp, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer udp.Close()
	w := startWeb(t, nil)
	page := scripted(fmt.Sprintf(`<link rel=preconnect href="http://%[1]s"><link rel=prefetch href=/next><img src=/a.png onerror="document.title = 'Broken'">
		<iframe src="http://%[1]s/frame"></iframe><form id=post method=post action=/post></form><form id=get action=/search></form>
		<a id=blank target=_blank href=/popup></a><video src=/film.mp4></video>`, listener.Addr()), fmt.Sprintf(`
		new WebSocket("ws://%[1]s/"); navigator.sendBeacon("/beacon"); window.open("http://%[1]s/"); new EventSource("/events");
		navigator.serviceWorker.register("/sw.js").catch(() => {});
		const peer = new RTCPeerConnection({iceServers: [{urls: "stun:%[2]s"}]});
		peer.createDataChannel(""); peer.createOffer().then(offer => peer.setLocalDescription(offer));
		post.submit(); get.requestSubmit(); blank.click();
		Object.assign(document.createElement("a"), {href: "/file", download: "file"}).click();
		setTimeout(() => document.title = "Stayed", 200)`, listener.Addr(), udp.LocalAddr()))
	page.URL = "http://localhost/" // which may reach loopback, and have a service worker
	if result := w.expectTitle(page, "Stayed"); result.Redirect != "" || fates(result)[Refused]+fates(result)[Failed] > 0 {
		t.Errorf("redirect %q, subrequests %v; want only skipped ones", result.Redirect, result.Subrequests)
	}
	w.expectAsked()
	soon := time.Now().Add(100 * time.Millisecond)
	if err := errors.Join(listener.(*net.TCPListener).SetDeadline(soon), udp.SetDeadline(soon)); err != nil {
		t.Fatal(err)
	}
	if _, err := listener.Accept(); err == nil {
		t.Error("the browser opened a connection")
	}
	if err := udp.SetDeadline(time.Now().Add(100 * time.Millisecond)); err != nil {
		t.Fatal(err)
	}
	if _, _, err := udp.ReadFrom(make([]byte, 1)); err == nil {
		t.Error("the browser sent a datagram")
	}
}

func TestBrowserSettles(t *testing.T) {
	w := startWeb(t, nil)
	w.serve("/tick", "1")
	w.expectTitle(scripted("", `alert(1); confirm(2); onbeforeunload = () => "?"; document.title = "After"`), "After")
	w.expectTitle(Page{URL: origin + "/", HTML: []byte(`<p>Loading</p><script>setTimeout(() => document.title = "Late", 1500)</script>`)}, "Late")
	if w.expectTitle(scripted("<b id=clock></b>", `setInterval(() => clock.textContent = Date.now(), 10)`), "Served").Unsettled {
		t.Error("a ticking clock kept the page from settling")
	}
	if w.render(scripted("", `const poll = () => fetch("/tick").finally(poll); poll()`)).Unsettled || len(w.takeAsked()) != maxRepeats {
		t.Error("polling was not ended after", maxRepeats, "requests")
	}

	w.turn = 500 * time.Millisecond
	w.expectTitle(scripted("", `Promise.all(Array.from({length: 20}, () => fetch("/tick"))).then(() => document.title = "All")`), "All")
	w.turn = 0

	w.expectTitle(scripted("", `requestAnimationFrame(() => requestAnimationFrame(() => document.title = innerWidth))`), "1280")

	waiting := scripted("", `setTimeout(() => { document.title = "Ready"; document.body.append(document.createElement("hr")) }, 1000)`)
	waiting.Steps.WaitFor = "hr"
	w.expectTitle(waiting, "Ready")

	for _, route := range []string{"#/a", "#/b", ""} {
		page := scripted("", `document.title = "at" + location.hash`)
		page.URL += route
		w.expectTitle(page, "at"+route)
	}
	guarded := scripted("", `document.title = "Ran"`)
	guarded.Headers = []*wire.Header{newHeader("Content-Security-Policy", "script-src 'unsafe-inline'; require-trusted-types-for 'script'")}
	w.expectTitle(guarded, "Ran")
}

func TestBrowserScrollsAndClicks(t *testing.T) {
	w := startWeb(t, nil)
	w.serve("/more", "<i>item</i>")
	for name, page := range map[string]Page{
		"scroll": scripted(`<div id=list></div><p id=end>End</p>`, `let n = 0; new IntersectionObserver(([e]) => e.isIntersecting && n++ < 7 &&
			list.insertAdjacentHTML("beforeend", '<p style="height: 2000px"><i>item</i>')).observe(end)`),
		"click": scripted(`<div id=list></div><button hidden></button><button id=more>More</button>`, `let n = 0;
			more.onclick = () => n++ < 7 && fetch("/more", {method: "POST"}).then(a => a.text()).then(html => setTimeout(() => list.innerHTML += html, 400))`),
	} {
		page.Steps = Steps{Scroll: name == "scroll", Click: "button"}
		result := w.render(page)
		list, _, _ := strings.Cut(string(result.DOM), "<script>")
		if items := strings.Count(list, "<i>"); items != 7 || result.Unsettled {
			t.Errorf("%s: %d items, unsettled %v; want 7", name, items, result.Unsettled)
		}
	}
}

func TestBrowserDOM(t *testing.T) {
	w := startWeb(t, func(cfg *settings.Config) { cfg.Render.Screenshot = true })
	result := w.render(scripted(`<x-card id=card><b slot=name>Ada</b><b slot=none>Unseen</b></x-card><noscript>Turn it on</noscript><img src=/a.png>
		<div style="position: fixed; right: 0; bottom: 0; width: 9px; height: 9px; background: red"></div>`,
		`card.attachShadow({mode: "open"}).innerHTML = "<h2><slot name=name></slot> ü</h2>"; history.replaceState(0, "", "/docs/")`))
	dom, _, _ := strings.Cut(string(result.DOM), "<script>")
	if !strings.Contains(dom, `<h2><b slot="name">Ada</b> ü</h2>`) || !strings.Contains(dom, `<base href="`+origin+`/docs/">`) ||
		strings.Contains(dom, "Unseen") || strings.Contains(dom, "Turn it on") {
		t.Errorf("the DOM is %s", dom)
	}
	shot, err := png.Decode(bytes.NewReader(result.Screenshot))
	if err != nil {
		t.Fatal("the screenshot:", err)
	}
	if red, green, _, _ := shot.At(screenWidth-5, screenHeight-5).RGBA(); shot.Bounds().Dx() != screenWidth || red != 0xffff || green != 0 {
		t.Errorf("the screenshot is %v, or lacks the red square in its corner", shot.Bounds())
	}
	w.expectAsked("GET /a.png")
	if got := w.render(scripted("", `location.href = "/other#/route"`)).Redirect; got != origin+"/other#/route" {
		t.Errorf("the redirect is %q", got)
	}
	w.expectAsked()
	w.serve("/", "<title>Again</title>", "Content-Type", "text/html")
	w.expectTitle(scripted("", `location.reload()`), "Again")
}

func TestBrowserDOMHasTheStylesThatScriptsMade(t *testing.T) {
	result := startWeb(t, func(*settings.Config) {}).render(scripted(`<style id=inserted></style><template><i>kept</i></template>`,
		`inserted.sheet.insertRule('h1::after { content: "<' + '/style>" }');
		const sheet = new CSSStyleSheet(); sheet.replaceSync("p { color: red }"); document.adoptedStyleSheets = [sheet]`))
	for _, want := range []string{`h1::after { content: "<\/style>"; }</style>`, `<style>p { color: red; }</style>`, `<template><i>kept</i></template>`} {
		if !strings.Contains(string(result.DOM), want) {
			t.Errorf("%s is not in %s", want, result.DOM)
		}
	}
}

func TestBrowserCookiesAndStorage(t *testing.T) {
	w := startWeb(t, func(cfg *settings.Config) { cfg.Render.Tabs = 1 })
	w.serve("/api", "", "Set-Cookie", "hidden=1").Cookies = [][]byte{[]byte("a=2; Path=/"), []byte("gone=1; Path=/")}
	page := scripted("", `const before = document.cookie.split("; ").sort(); document.cookie = 'b={"x":1}';
		fetch("/api").then(() => { document.cookie = "gone=; Max-Age=0"; document.title = before + " " + document.cookie.split("; ").sort() })`)
	page.Cookies = [][]byte{[]byte("a=1; Path=/"), []byte("gone=1; Path=/")}
	result := w.expectTitle(page, `a=1,gone=1 a=2,b={"x":1}`)
	if got := fmt.Sprintf("%s %s", w.asked[0].ScriptCookies, result.Cookies); got != `[b={"x":1}; Path=/] [gone=; Path=/; Max-Age=0; Secure]` {
		t.Error("scripts set", got)
	}
	w.expectTitle(scripted("", `document.title = "[" + document.cookie + "]"; window.name = "secret"`), "[]")
	other := scripted("", `document.title = "[" + window.name + "]"`)
	other.URL = "https://other.test/"
	w.expectTitle(other, "[]")
}

func TestBrowserKeepsCookiesForARequestToTheirOwnSite(t *testing.T) {
	w := startWeb(t, nil)
	w.render(scripted("", `document.cookie = "a=1"; fetch("https://cdn.test/").catch(() => fetch("/api"))`))
	if len(w.asked) != 2 || len(w.asked[0].ScriptCookies) != 0 || len(w.asked[1].ScriptCookies) != 1 {
		t.Errorf("the page asked for %v", w.asked)
	}
}

func TestBrowserKeepsAnotherSitesFrameFromThePagesSite(t *testing.T) {
	w := startWeb(t, func(cfg *settings.Config) { cfg.Crawl.Requisites = true })
	w.serve("https://ad.test/", fmt.Sprintf(`<iframe src="%[1]s/nested"></iframe><iframe srcdoc="<img src='%[1]s/image'>"></iframe><script>
		fetch("%[1]s/delete", {method: "POST"}); fetch("/own"); fetch("/moved");
		new Worker(URL.createObjectURL(new Blob(['fetch("%[1]s/from-worker").catch(() => postMessage(0))']))).onmessage = () => top.postMessage(0, "*")
		</script>`, origin), "Content-Type", "text/html")
	w.serve("https://ad.test/moved", "", "Location", origin+"/redirected").Response.Status = 302
	w.serve("/frame", `<script>fetch("/from-frame").catch(() => top.document.title = "Done")</script>`, "Content-Type", "text/html")
	page := scripted(`<link rel=icon href="data:,"><iframe src="https://ad.test/"></iframe><iframe id=own></iframe>`, `onmessage = () =>
		new Worker(URL.createObjectURL(new Blob(['fetch(origin + "/api").catch(() => postMessage(0))']))).onmessage = () => own.src = "/frame"`)
	page.Steps.WaitFor = "#own[src]"
	w.expectTitle(page, "Done")
	w.expectAsked("GET /api", "GET /frame", "GET /from-frame", "GET https://ad.test/", "GET https://ad.test/moved", "GET https://ad.test/own")
}

func TestBrowserGivesCookiesToEachTabThatSharesARequest(t *testing.T) {
	w := startWeb(t, nil)
	w.serve("/token", "").Cookies = [][]byte{[]byte("token=1; Path=/")}
	w.turn = 2 * time.Second // so that the second tab asks while the request is open
	var both sync.WaitGroup
	for range 2 {
		both.Go(func() {
			w.expectTitle(scripted("", `fetch("/token").then(() => document.title = document.cookie)`), "token=1")
		})
	}
	both.Wait()
}

func TestBrowserSendsManyCallsToOneURL(t *testing.T) {
	w := startWeb(t, nil)
	w.serve("https://api.test/", "", "Access-Control-Allow-Origin", "*", "Access-Control-Allow-Headers", "*")
	w.expectTitle(scripted("", `Promise.all(Array.from({length: 12}, (_, n) => fetch("https://api.test/", {method: "POST", body: n, headers: {"X-Key": "1"}})))
		.then(() => document.title = "All")`), "All")
}

func TestBrowserSharesAndLimitsRequests(t *testing.T) {
	w := startWeb(t, func(cfg *settings.Config) {
		cfg.Render.MaxRequests, cfg.Render.Block, cfg.Render.Timeout = 3, []string{"/ads/"}, 3*time.Second
	})
	w.serve("/app.js", `document.title = "App"`, "Content-Type", "text/javascript", "Cache-Control", "no-store")
	w.turn = 4 * time.Second // longer than the timeout
	page := scripted(`<script src=/ads/a.js></script><script src=/app.js></script>`, "")
	var both sync.WaitGroup
	for range 2 {
		both.Go(func() { w.expectTitle(page, "App") })
	}
	both.Wait()
	w.expectTitle(page, "App")
	w.expectAsked("GET /app.js")
	w.turn = 0
	w.render(scripted("", `(async () => { for (let n = 0; n < 5; n++) await fetch("/" + n).catch(() => {}) })()`))
	w.expectAsked("GET /0", "GET /1", "GET /2")
}

func TestBrowserOutlivesBadPages(t *testing.T) {
	w := startWeb(t, func(cfg *settings.Config) { cfg.Render.Timeout = 3 * time.Second })
	fine := scripted("", `document.title = "Fine"`)
	never := fine
	never.Steps.WaitFor = "hr"
	if !w.expectTitle(never, "Fine").Unsettled {
		t.Error("a page that never got ready counts as settled")
	}
	_, err := w.browser.Render(t.Context(), scripted("", "for (;;) {}"), w.request)
	if _, ok := errors.AsType[*PageError](err); !ok || !strings.Contains(err.Error(), "render.timeout") {
		t.Errorf("an endless loop gives %v", err)
	}
	w.expectTitle(fine, "Fine")

	during := func(act func(ctx context.Context)) error {
		_, err := w.browser.Render(t.Context(), scripted("", `fetch("/now")`), func(ctx context.Context, _ *wire.Subrequest) (*wire.SubrequestAnswer, error) {
			act(ctx)
			<-ctx.Done()
			return nil, ctx.Err()
		})
		return err
	}
	session := w.browser.idle[0].session
	err = during(func(ctx context.Context) { _ = session.Call(ctx, "Page.crash", nil, nil) })
	if _, ok := errors.AsType[*PageError](err); !ok || !strings.Contains(err.Error(), "crashed") {
		t.Errorf("a crash gives %v", err)
	}
	w.expectTitle(fine, "Fine")

	running := w.browser.process.browser
	if err := during(func(ctx context.Context) { _ = running.Call(ctx, "Browser.crash", nil, nil) }); !errors.Is(err, rendering.ErrBrowserDied) {
		t.Errorf("the browser's death gives %v", err)
	}
	w.expectTitle(fine, "Fine")
	w.browser.Close()
	if _, err := os.Stat(w.browser.profile); err == nil {
		t.Error("the profile is left")
	}
}

func TestBrowserReusesATabAndThenReplacesIt(t *testing.T) {
	w := startWeb(t, nil)
	page := scripted("", `sessionStorage.visits = document.title = Number(sessionStorage.visits ?? 0) + 1`)
	w.expectTitle(page, "1")
	w.browser.idle[0].pages = pagesPerTab - 1
	w.expectTitle(page, "2")
	w.expectTitle(page, "1")
}

func TestBrowserReadsAPageInItsOwnSyntaxAndCharset(t *testing.T) {
	w := startWeb(t, nil)
	w.serve("/a.css", `title { content: "`+"\x95\x5c"+`" }`, "Content-Type", "text/css")
	w.serve("/a.js", `document.title = "`+"\x83\x5c"+`" + getComputedStyle(document.querySelector("title")).content`, "Content-Type", "text/javascript")
	start := `<html xmlns="http://www.w3.org/1999/xhtml"><head><title>Served</title><link rel="stylesheet" href="/a.css"/></head><body>` +
		strings.Repeat("text ", 50) + `<a href="/find?q=` + "\x95\x5c" + `">Find</a>`
	for _, page := range []Page{
		{HTML: []byte(start + `<script src="/a.js"></script><b></b>1 &lt; 2</body></html>`)},
		{HTML: []byte(start + `<script src="/a.js"/><b/><![CDATA[1 < 2]]></body></html>`), XHTML: true},
	} {
		page.URL, page.Charset = origin+"/", "shift_jis"
		want := `<a href="` + origin + `/find?q=%95\">Find</a><script src="/a.js"></script><b></b>1 &lt; 2</body>`
		if dom := string(w.expectTitle(page, `ソ"表"`).DOM); !strings.Contains(dom, want) {
			t.Errorf("got %s, want it to have %s", dom, want)
		}
	}
	_, err := w.browser.Render(t.Context(), Page{URL: origin + "/", HTML: []byte(start + "<br></body></html>"), Charset: "shift_jis", XHTML: true}, w.request)
	if _, ok := errors.AsType[*PageError](err); !ok || !strings.Contains(err.Error(), "not well-formed") {
		t.Errorf("malformed XHTML gives %v", err)
	}
}
