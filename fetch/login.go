package fetch

import (
	"errors"
	"fmt"
	"maps"
	"net/http"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"

	"github.com/troupe-crawler/troupe/fetch/internal/form"
	"github.com/troupe-crawler/troupe/fetch/internal/page"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/secrets"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// The frontier decides the steps of a login, and never sees its secrets. A slot fills them in, and
// takes them out of whatever the site sends back. No request of model.KindLogin is archived or shown to a hook.

// login is one [[login]] table, with its selectors compiled.
type login struct {
	settings.Login
	loggedIn cascadia.Matcher
	form     cascadia.Matcher // nil if the table has none
}

// newLogins returns the logins by their URL.
func newLogins(tables []settings.Login) (logins map[string]*login, err error) {
	logins = map[string]*login{}
	for _, table := range tables {
		l := &login{Login: table}
		l.loggedIn, err = cascadia.Compile(table.LoggedIn)
		if err == nil && table.Form != "" {
			l.form, err = cascadia.Compile(table.Form)
		}
		if err != nil {
			return nil, fmt.Errorf("login %q: %w", table.URL, err)
		}
		logins[table.URL] = l
	}
	return logins, nil
}

// prepareLogin is prepare for model.KindLogin. It reads the secrets anew, so that a running crawl takes up a mended file.
func (x *exchange) prepareLogin() error {
	lease, r := x.job.lease, &x.request
	l := x.fetcher.logins[lease.Login.GetUrl()]
	if l == nil {
		return failure{model.ErrLogin, errors.New("the node that got the request has no such [[login]] table")}
	}
	submit := lease.Login.Submit
	if err := r.build(lease, nil, x.fetcher.hosts); err != nil || submit == nil {
		return err
	}
	values, err := secrets.LoginFields(&l.Login)
	if err != nil {
		return failure{model.ErrLogin, err}
	}
	r.target.Fresh = true // a kept connection that turns out to be closed would leave it unknown whether the site got the password
	data, contentType := form.Encode(submit, values)
	if !submit.Post {
		r.target.URL.Target = r.target.URL.Path + "?" + data
		return nil
	}
	r.method, r.body = http.MethodPost, data
	r.setAll([]header{{Name: "Origin", Value: urls.Split(lease.Referrer).Origin}, {Name: "Content-Type", Value: contentType}})
	r.addContentLength()
	return nil
}

// readLogin puts into the result what an HTML body shows of the lease's login. It fails only if the job is cancelled.
func (x *exchange) readLogin(body []byte) error {
	request := x.job.lease.Login
	l := x.fetcher.logins[request.Url]
	if l == nil || !isHTML(mediaType(x.result.ContentType)) {
		return nil
	}
	answer := new(wire.LoginAnswer)
	in := page.Input{URL: x.request.url, ContentType: x.result.ContentType, Charset: x.request.host.Charset, Body: body, DOM: x.job.dom}
	err := x.fetcher.parser.WithTree(x.job.ctx, in, func(root *html.Node, charset string) {
		answer.LoggedIn = cascadia.Query(root, l.loggedIn) != nil
		if x.job.kind == model.KindLogin {
			answer.Says = form.Says(root)
		}
		if request.FindForm {
			l.findForm(form.Page{Root: root, URL: in.URL, Charset: charset}, answer)
		}
	})
	if err != nil {
		answer.FormProblem = err.Error()
	}
	x.result.Login = answer
	if x.job.kind == model.KindLogin { // some sites lead on from "You are now logged in" by a refresh
		in.Refresh, in.IgnoreNofollow = string(x.response.head.Refresh), true
		x.result.Forward = x.fetcher.parser.Parse(x.job.ctx, in).Forward
	}
	return x.job.ctx.Err()
}

func (l *login) findForm(p form.Page, answer *wire.LoginAnswer) {
	values := map[string]string{}
	maps.Copy(values, l.Fields)
	for name := range l.SecretFields {
		values[name] = ""
	}
	found, err := form.Find(p, l.form, values)
	if err != nil {
		answer.FormProblem = err.Error()
	}
	answer.Form = found
}
