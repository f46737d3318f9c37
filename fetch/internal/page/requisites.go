package page

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/troupe-crawler/troupe/fetch/internal/page/scan"
	"github.com/troupe-crawler/troupe/internal/model"
)

// HasRequisites reports whether a body that Wants rejects may still name requisites: a
// script, a manifest, or a frame from outside the scope.
func (p *Parser) HasRequisites(kind model.Kind, requisite model.RequisiteType, contentType string) bool {
	if !p.requisites || kind != model.KindPage && kind != model.KindRequisite {
		return false
	}
	switch mediaOf(contentType) {
	case mediaScript, mediaManifest:
		return true
	case mediaHTML, mediaXHTML, mediaSVG:
		return requisite == model.Frame
	}
	return requisite == model.Manifest
}

// Requisites reads a body that HasRequisites accepts. It sets only Links, Truncated and ImportFolders.
func (p *Parser) Requisites(in Input) (out Output) {
	s := p.scratches.Get().(*scratch)
	s.links.reset(in.URL, nil, p.maxLinks)
	s.collector = collector{links: &s.links}
	switch media := mediaOf(in.ContentType); media {
	case mediaHTML, mediaXHTML, mediaSVG:
		codec := s.charsets.of(&in, media)
		s.collector.requisitesOnly = true
		p.scanMarkup(s, &in, codec.text(in.Body), codec.query, scan.Options{Requisites: true, XML: media != mediaHTML})
		out.ImportFolders = s.collector.importMap.encodeFolders(&s.links.base)
	case mediaScript:
		s.collector.importMap = decodeFolders(in.ImportFolders)
		s.scanner.Script(in.Body, &s.collector)
	default:
		for _, icon := range manifestIcons(in.Body) {
			s.links.addRequisite([]byte(icon.Src), model.ManifestIcon)
		}
	}
	out.Links, out.Truncated = s.links.take(), s.links.truncated
	if len(in.Body) <= maxPooled && len(out.Links) <= maxPooled {
		p.scratches.Put(s)
	}
	return out
}

type manifestIcon struct{ Src string }

// manifestIcons returns the icons of a web app manifest and of its shortcuts.
func manifestIcons(body []byte) []manifestIcon {
	var manifest struct {
		Icons     []manifestIcon
		Shortcuts []struct{ Icons []manifestIcon }
	}
	_ = json.Unmarshal(bytes.TrimPrefix(body, []byte(bom)), &manifest) // as in a browser, what cannot be read is ignored
	for _, shortcut := range manifest.Shortcuts {
		manifest.Icons = append(manifest.Icons, shortcut.Icons...)
	}
	return manifest.Icons
}

// foundRequisite takes a value whose role is one of those that a scan reports only with requisites.
func (r *collector) foundRequisite(role scan.Role, value []byte) {
	switch role {
	case scan.Icon:
		r.hasIcon = true
		r.links.addRequisite(value, model.PlainRequisite)
	case scan.Manifest:
		r.links.addRequisite(value, model.Manifest)
	case scan.Module:
		r.links.addRequisite(value, model.Module)
	case scan.LazyImage:
		r.links.addRequisite(value, model.LazyImage)
	case scan.Frame:
		r.links.addRequisite(value, model.Frame)
	case scan.PreviewImage:
		r.links.addRequisite(value, model.PreviewImage)
	case scan.Feed:
		r.links.addRequisite(value, model.Feed)
	case scan.Srcdoc:
		scanSrcdoc(value, r.links, 1)
	case scan.Import:
		r.addImport(r.importMap.resolve(string(value)))
	case scan.ImportMap:
		for _, address := range r.importMap.read(value) {
			r.addImport(address)
		}
	default:
		r.links.addRequisite(value, model.PlainRequisite)
	}
}

func (r *collector) addImport(specifier string) {
	if isAddress(specifier) {
		r.links.addRequisite([]byte(specifier), model.Import)
	}
}

// isAddress is false for a bare specifier such as "react".
func isAddress(specifier string) bool {
	for _, start := range [...]string{"/", "./", "../", "http://", "https://"} {
		if strings.HasPrefix(specifier, start) {
			return true
		}
	}
	return false
}
