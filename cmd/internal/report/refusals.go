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
