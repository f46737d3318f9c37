package fetch

import (
	"bytes"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/troupe-crawler/troupe/fetch/internal/form"
	"github.com/troupe-crawler/troupe/fetch/internal/redact"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/secrets"
)

// redactResponse takes a login's secrets out of a response of its site, before anything stores or reads that.
// An account's page may show the password, and a cookie may hold it. The result's cookies stay as they were sent.
func (x *exchange) redactResponse(policy *bodyPolicy) error {
	l, response := x.fetcher.logins[x.job.lease.Login.Url], &x.response
	if l == nil || x.job.kind == model.KindLogin {
		return nil
	}
	fields, _ := secrets.LoginFields(&l.Login) // this node cannot look for a secret that it lacks
	if len(fields) == 0 {
		return nil
	}
	hide := func(text string) string {
		for name, secret := range fields {
			text = redact.InPage(text, name, secret)
		}
		return text
	}
	most := x.fetcher.rules.limits.page.size
	response.head.Raw, x.result.Location = []byte(hide(string(response.head.Raw))), hide(x.result.Location)
	if policy.discard || response.size > most || !isText(mediaType(x.result.ContentType)) {
		return nil
	}
	body, problem, err := response.decode(x.job.ctx, most)
	original := string(body)
	response.decoded.Release()
	// Of a body that cannot be decoded whole, the rest would be lost.
	if redacted := hide(original); redacted != original && problem == nil {
		return response.replaceBody(redacted, x.request.method)
	}
	return err
}

// replaceBody gives a response that has been read another body, without chunks or content codings.
func (r *response) replaceBody(body, method string) error {
	statusLine, _, _ := bytes.Cut(r.head.Raw, []byte("\n"))
	text := bytes.NewBuffer(append(bytes.Clone(statusLine), '\n'))
	for name, value := range r.head.Fields() {
		if !slices.Contains([]string{"content-length", "content-encoding", "transfer-encoding"}, strings.ToLower(string(name))) {
			fmt.Fprintf(text, "%s: %s\r\n", name, value)
		}
	}
	fmt.Fprintf(text, "Content-Length: %d\r\n\r\n%s", len(body), body)

	before := r.readState
	r.reset()
	defer func() { r.received, r.cut = before.received, before.cut }()
	if err := r.readHead(text, limit{size: int64(text.Len())}); err != nil {
		return err
	}
	r.startBody(method, before.hashing)
	return r.readUpTo(int64(len(body)), false)
}

// hideSecrets takes the secrets out of a result of model.KindLogin, since the frontier stores
// and shows its texts and URLs. Some sites quote a wrong password, or put it into a redirect.
func (x *exchange) hideSecrets() {
	r, request := x.result, x.job.lease.Login
	if l := x.fetcher.logins[request.GetUrl()]; l != nil {
		values, _ := secrets.LoginFields(&l.Login) // what cannot be read has not been sent
		for name, secret := range values {
			forms := []string{secret, form.InCharset(request.Submit.GetCharset(), secret)}
			r.Location, r.Forward = withoutParameter(r.Location, forms), withoutParameter(r.Forward, forms)
			for _, text := range slices.Compact(append(forms, strings.Join(strings.Fields(secret), " "))) {
				r.Location, r.Forward = redact.InPage(r.Location, name, text), redact.InPage(r.Forward, name, text) // it may be in the path too
				r.Error = redact.Everywhere(r.Error, text)
				if r.Login != nil {
					r.Login.Says = redact.Everywhere(r.Login.Says, text)
				}
			}
		}
	}
	if r.Login != nil {
		r.Login.Says = tidy(r.Login.Says) // only now, or a secret that is cut in two would be missed
	}
}

// withoutParameter removes from a URL's query the parameters that hold a secret, in any of its forms.
func withoutParameter(location string, forms []string) string {
	// A short secret may well be part of a token by chance.
	const distinctive = 6
	path, query, found := strings.Cut(location, "?")
	if !found {
		return location
	}
	parameters := slices.DeleteFunc(strings.Split(query, "&"), func(parameter string) bool {
		value := parameter[strings.IndexByte(parameter, '=')+1:]
		for range 3 { // as it is, and decoded once or twice: a parameter may hold the URL that the form was sent to
			if slices.ContainsFunc(forms, func(secret string) bool {
				return value == secret || strings.Contains(value, "="+secret) || len(secret) >= distinctive && strings.Contains(value, secret)
			}) {
				return true
			}
			value, _ = url.QueryUnescape(value)
		}
		return false
	})
	return strings.TrimSuffix(path+"?"+strings.Join(parameters, "&"), "?")
}
