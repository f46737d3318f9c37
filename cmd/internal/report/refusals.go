package report

import (
	"bytes"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/survey"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// MaskedMailPath is where a CDN points each mail link, until its script restores the address in the browser.
const MaskedMailPath = "/cdn-cgi/l/email-protection"

func isMaskedMail(url string) bool { return urls.Split(url).Path == MaskedMailPath }

// statusDenied is the status by which some large sites turn crawlers away. No standard has it.
const statusDenied = 999

// refusalOf says why a failed visit tells nothing about its link, if the URL is on another site. Otherwise it returns "".
func refusalOf(v *outputs.Visit) string {
	status, asked := v.Status, true
	if v.ErrorKind == model.ErrGivenUp { // its text ends with the host's last answer
		code, _, _ := strings.Cut(strings.TrimSpace(v.Error[strings.LastIndex(v.Error, ":")+1:]), " ")
		status, _ = strconv.Atoi(code) // 0 if the host did not answer at all
		asked = !strings.Contains(v.Error, "robots.txt: ")
	}
	switch {
	case status == http.StatusUnauthorized:
		return problem(v) + ": the site asks for a login"
	case status == http.StatusTooManyRequests:
		return problem(v) + ": the site limits requests"
	case status == http.StatusForbidden, status == statusDenied:
		return problem(v) + ": the site may only be refusing crawlers"
	case status != 0 && !asked:
		return problem(v) + ": no page is requested while robots.txt fails"
	}
	return ""
}

// challengeIn says that an answer is a test for bots in place of the page, or returns "".
func challengeIn(page *survey.Page, status int) string {
	found := slices.ContainsFunc([]string{"Cf-Mitigated", "X-Vercel-Mitigated", "X-Amzn-Waf-Action"}, func(name string) bool {
		return page.Header.Get(name) != ""
	})
	marks := []string{"window._cf_chl_opt", "<title>just a moment...</title>", `id="anubis_challenge"`}
	if status >= 400 { // an ordinary page may have these too, as part of a form or in an article
		marks = append(marks, "<title>just a moment", "cf-browser-verification", "cf-chl", "checking your browser", "verify you are human",
			"attention required! | cloudflare", "captcha-delivery.com", "_incapsula_resource", "px-captcha", "ddos-guard",
			"sucuri website firewall", "enable javascript and cookies to continue", "/cdn-cgi/challenge-platform/h/")
	}
	text := bytes.ToLower(page.Excerpt)
	if found || slices.ContainsFunc(marks, func(mark string) bool { return bytes.Contains(text, []byte(mark)) }) {
		return "a bot challenge (status " + strconv.Itoa(status) + ") stands in front of the page"
	}
	return ""
}

// challengeRemedy follows the reason if a bot challenge keeps the whole site from being read.
const challengeRemedy = "; let the audit past it in the site's settings, as by a token in --header"

// listIfChallenge lists a page of the site as not checked if it is a bot challenge, and reports whether it is.
// A page that links into the site is none, since an article may quote the marks of a challenge.
func (a *audit) listIfChallenge(v *outputs.Visit, page *survey.Page) bool {
	linksIntoSite := func(r survey.Reference) bool { return r.Use == survey.Link && r.URL != "" && a.overview.isOwn(r.URL) }
	if !page.Scripts || slices.ContainsFunc(page.References, linksIntoSite) {
		return false
	}
	why := challengeIn(page, v.Status)
	if why != "" {
		a.add(notChecked, "", row{URL: v.URL, Status: v.Status, Detail: why, place: place{From: v.Parent}})
		a.overview.explainStart(v, why+challengeRemedy)
		a.graph.hasUnreadPages = true
	}
	return why != ""
}
