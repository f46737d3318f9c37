package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/cmd/internal/statichost"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/survey"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// document is a page, a style sheet or a sitemap while its references are checked.
type document struct {
	*outputs.Visit
	page       *survey.Page
	source     statichost.Source
	linksKnown bool

	listed map[listing]bool
	linked map[string]bool // the targets that have a row from this document
	names  map[string]bool // of page; made when a link first needs it
}

// listing is what makes a document's rows differ. Only a file has a row for each line.
type listing struct {
	kind Kind
	url  string
	line int
}

// placeOf returns the place of a reference in a row of the given kind and URL. It reports false if the document has that row.
func (d *document) placeOf(ref *survey.Reference, k Kind, url string) (_ place, isNew bool) {
	at := place{From: d.URL, Text: ref.Text, File: d.source.File, Optional: d.Requisite != "" || isOptional(ref.Use)}
	if at.File != "" {
		at.Line = ref.Line
	}
	key := listing{k, url, at.Line}
	isNew = !d.listed[key]
	d.listed[key] = true
	return at, isNew
}

func isOptional(use survey.Use) bool {
	return use == survey.Lazy || use == survey.Metadata || use == survey.Related
}

// mayLink reports whether a crawl takes links from such a visit.
func mayLink(v *outputs.Visit) bool {
	switch {
	case !v.Answered() || v.Kind == model.KindCheck.String():
		return false
	case v.Kind == model.KindSitemap.String(), strings.HasPrefix(v.ContentType, "text/css"):
		return true
	}
	return v.Kind != model.KindRequisite.String() && (isHTML(v) || v.Seed == v.URL || strings.Contains(v.ContentType, "xml"))
}

// readDocument is the second pass.
func (a *audit) readDocument(v *outputs.Visit) (err error) {
	d := &document{Visit: v, listed: map[listing]bool{}, linked: map[string]bool{}}
	if mayLink(v) {
		d.page, err = a.survey(v)
		if err != nil {
			return err
		}
	}
	d.linksKnown = d.page != nil || a.crawl.Has.Links
	isOwnPage := isPage(v) && v.Answered() && !isMaskedMail(v.URL)
	if isOwnPage && d.page != nil && a.listIfChallenge(v, d.page) {
		return nil
	}
	if isOwnPage {
		a.overview.countPage(d.page, d.linksKnown)
	}
	if d.page == nil {
		d.page = pageOfFacts(v)
	}
	d.source = statichost.SourceOf(d.page.Header)
	a.overview.base = cmp.Or(a.overview.base, d.source.Base)
	if v.ErrorKind == "" && v.Location == "" {
		a.fragments.addTarget(v.URL, d.page)
	}
	if v.Kind == model.KindCheck.String() && v.Answered() && isHTML(v) {
		a.noteBeyondScope(v.URL)
	}
	children := a.targets.takeChildren(v.URL)
	if d.source.URL != v.URL && a.graph.wasVisited(d.source.URL) { // the same file is reported under that URL
		a.graph.addAlias(v.URL, d.source.URL)
		return nil
	}
	if isOwnPage {
		a.checkPage(d)
	}
	a.checkReferences(d)
	for _, url := range children {
		switch {
		case d.linked[url]:
		case v.Change == model.Gone || v.Revised && isHTML(v) && d.linksKnown:
			a.targets.unlink(url)
		default:
			a.targets.linkFromParent(url, place{From: v.URL, File: d.source.File, Optional: v.Requisite != ""}, a.findings)
		}
	}
	return nil
}

// pageOfFacts returns what an outcome's line tells of a page that is not archived.
func pageOfFacts(v *outputs.Visit) *survey.Page {
	page := &survey.Page{Canonical: urls.WithoutRoute(v.Canonical)}
	for _, anchor := range v.Links {
		page.References = append(page.References, survey.Reference{Href: anchor.URL, URL: urls.WithoutRoute(anchor.URL), Text: anchor.Text})
	}
	return page
}

// checkPage finds what is wrong with an HTML page as a whole.
func (a *audit) checkPage(d *document) {
	at := place{File: d.source.File}
	if at.File != "" {
		at.Line = 1
	}
	a.measure(d.Visit, func(k Kind, rank string, r row) {
		r.place = at
		a.add(k, rank, r)
	})
	a.graph.addPage(d, at)
	a.noteLogin(d)
	a.overview.noteOwnAddress(d.page.Canonical)
	if d.page.Forwards { // nobody sees its title
		a.refreshes[d.URL] = refresh{d.page.ForwardsTo, at}
		return
	}
	r := row{URL: d.URL, Status: d.Status, Detail: strings.TrimSpace(d.Title), place: at}
	if at.File != "" {
		r.Line = max(d.page.TitleLine, 1)
	}
	if r.Detail != "" {
		a.titles.add(r, a.redirects.end(cmp.Or(d.page.Canonical, d.URL)))
	} else if d.ErrorKind == "" {
		a.add(missingTitle, "", r)
	}
}

func (a *audit) checkReferences(d *document) {
	// A document's row is that of its first link to a URL. It must not be an optional link if there is another.
	references := d.page.References
	slices.SortStableFunc(references, func(x, y survey.Reference) int { return rankOfUse(x.Use) - rankOfUse(y.Use) })
	isOwn := a.overview.isOwn(d.URL)
	for i := range references {
		ref := &references[i]
		switch {
		case ref.URL == "" && isOwn:
			a.checkAddress(d, ref)
		case ref.URL == "" || isMaskedMail(ref.URL):
		default:
			if isMixed(d, ref) {
				a.addOnce(d, ref, mixedContent, ref.URL, "an https page loads it over http")
			}
			a.checkLink(d, ref)
		}
	}
}

func rankOfUse(use survey.Use) int {
	if isOptional(use) {
		return 1
	}
	return 0
}

func isMixed(d *document, ref *survey.Reference) bool {
	loaded := ref.Use == survey.Requisite || ref.Use == survey.Frame || ref.Use == survey.Lazy
	return loaded && !d.page.Upgrades && strings.HasPrefix(d.URL, "https:") && strings.HasPrefix(ref.URL, "http:")
}

func (a *audit) addOnce(d *document, ref *survey.Reference, k Kind, url, detail string) {
	if at, isNew := d.placeOf(ref, k, url); isNew {
		a.add(k, "", row{URL: url, Detail: detail, place: at})
	}
}

// checkAddress judges a reference that is no http or https URL.
func (a *audit) checkAddress(d *document, ref *survey.Reference) {
	href := shownAddress(ref.Href)
	if why := whyInvalid(ref.Href); why != "" {
		a.addOnce(d, ref, invalidLink, href, why)
	} else if schemeOf(href) == "file" && ref.Use != survey.Related { // a manual that is read from disk has such canonical links
		a.addOnce(d, ref, notChecked, href, "it names a file on the reader's own machine")
	}
}

func (a *audit) checkLink(d *document, ref *survey.Reference) {
	url := ref.URL // as the crawl has it
	if a.filter != nil {
		url = string(a.filter.Apply([]byte(url)))
	}
	if d.Rendered && ref.Use == survey.Link {
		url = urls.WithRoute(url, ref.Href)
	}
	if a.targets.byURL[url] != nil {
		d.linked[url] = true
		if at, isNew := d.placeOf(ref, broken, url); isNew { // one listing stands for all the kinds of a target
			at.Optional = at.Optional || ref.Use == survey.Frame && a.targets.isOutsideFrame(url, &a.overview)
			a.targets.link(url, at, a.findings)
		}
	}
	if ref.Use == survey.Listed {
		a.overview.noteOwnAddress(url)
	}
	end := a.redirects.end(url)
	if !a.graph.wasVisited(end) {
		a.Baseline.doubt(url)
		a.Baseline.doubt(end)
		a.checkWaiting(d, ref, end)
		a.checkBase(d, ref, end)
		if a.Offline && ref.Use == survey.Link && !a.Partial && a.isWhole() { // so only the scope can have kept it out
			a.noteBeyondScope(end)
		}
		return
	}
	switch ref.Use {
	case survey.Listed:
		a.graph.addListed(end, d.URL)
	case survey.Link, survey.Frame:
		a.graph.addLink(d.URL, end)
		a.checkFragment(d, ref, url)
	default:
	}
}

// noteBeyondScope takes a URL outside the scope. An audit that starts at a page such as /docs/intro
// reads little more than that page, and must not seem to have covered the site.
func (a *audit) noteBeyondScope(url string) {
	if o := &a.overview; a.Fresh && o.base == "" && o.beyondScope == "" && o.isOwn(url) {
		o.beyondScope = url
	}
}

// checkBase lists a link that was not requested, if it leads from a folder to the rest of the folder's host.
// Such a link has often lost the base's path, so it must not pass in silence as other outside links do.
func (a *audit) checkBase(d *document, ref *survey.Reference, url string) {
	base := d.source.Base
	if a.Offline && base != "" && siteOf(url) == siteOf(base) && !strings.HasPrefix(urls.Split(url).Path+"/", urls.Split(base).Path) {
		a.addOnce(d, ref, notChecked, url, fmt.Sprintf("it is not under --base; if it is meant for the folder, it lacks %s", urls.Split(base).Path))
	}
}

// checkFragment looks for a link's fragment in the document itself, or leaves it to a.fragments. url is the link's, as the crawl has it.
func (a *audit) checkFragment(d *document, ref *survey.Reference, url string) {
	_, written, _ := strings.Cut(withoutSpace(ref.Href), "#")
	if !namesElement(written) {
		return
	}
	end, fragment := d.URL, written
	if ref.URL != urls.WithoutRoute(d.URL) {
		end, fragment = a.redirects.resolve(url, written)
	}
	if !namesElement(fragment) {
		return
	}
	if end == d.URL {
		if d.names == nil {
			d.names = nameSet(d.page.Names)
		}
		if d.names[decodeFragment(fragment)] {
			return
		}
	}
	linked := ref.URL + "#" + written
	if at, isNew := d.placeOf(ref, missingFragment, linked); isNew {
		r := row{URL: linked, place: at}
		if end != url && end != d.URL {
			r.Detail = "it redirects to " + end + "#" + fragment
		}
		a.fragments.addLink(end, fragment, r)
	}
}
