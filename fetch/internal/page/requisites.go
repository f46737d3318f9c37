package page

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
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

// Requisites reads a body that HasRequisites accepts. truncated says that it names too many.
func (p *Parser) Requisites(in Input) (found model.Links, truncated bool) {
	s := p.scratches.Get().(*scratch)
	s.links.reset(in.URL, nil, p.maxLinks)
	s.collector = collector{links: &s.links}
	switch media := mediaOf(in.ContentType); media {
	case mediaHTML, mediaXHTML, mediaSVG:
		codec := s.charsets.of(&in, media)
		s.collector.requisitesOnly = true
		p.scanMarkup(s, &in, codec.text(in.Body), codec.query, scan.Options{Requisites: true, XML: media != mediaHTML})
	case mediaScript:
		s.scanner.Script(in.Body, &s.collector)
	default:
		for _, icon := range manifestIcons(in.Body) {
			s.links.addRequisite([]byte(icon.Src), model.ManifestIcon)
		}
	}
	found, truncated = s.links.take(), s.links.truncated
	if len(in.Body) <= maxPooled && len(found) <= maxPooled {
		p.scratches.Put(s)
	}
	return found, truncated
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
	case scan.LazyImage:
		r.links.addRequisite(value, model.LazyImage)
	case scan.Frame:
		r.links.addRequisite(value, model.Frame)
	case scan.PreviewImage:
		r.links.addRequisite(value, model.PreviewImage)
	case scan.Feed:
		r.links.addRequisite(value, model.Feed)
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

// addImport leaves out a bare specifier such as "react", which is no address.
func (r *collector) addImport(specifier string) {
	for _, start := range [...]string{"/", "./", "../", "http://", "https://"} {
		if strings.HasPrefix(specifier, start) {
			r.links.addRequisite([]byte(specifier), model.Import)
			return
		}
	}
}

// importMap has the top-level mappings of a page's import maps, from specifier to address.
type importMap map[string]string

// maxMappedSpecifier bounds the work of resolving one specifier.
const maxMappedSpecifier = 1024

// read adds the mappings in a script element's text. It returns the modules that they name, without the folders.
func (m *importMap) read(text []byte) (modules []string) {
	var parsed struct {
		Imports importMap
		Scopes  map[string]importMap
	}
	_ = json.Unmarshal(text, &parsed) // as in a browser, what cannot be read is ignored
	modules = slices.Collect(maps.Values(parsed.Imports))
	for _, scope := range parsed.Scopes {
		modules = slices.AppendSeq(modules, maps.Values(scope))
	}
	if *m == nil {
		*m = importMap{}
	}
	for specifier, address := range parsed.Imports {
		if _, mapped := (*m)[specifier]; !mapped {
			(*m)[specifier] = address
		}
	}
	slices.Sort(modules)
	return slices.DeleteFunc(modules, func(address string) bool { return strings.HasSuffix(address, "/") })
}

// resolve maps a specifier by its whole text, or else by its longest folder.
func (m importMap) resolve(specifier string) string {
	for key := specifier; key != "" && len(key) <= maxMappedSpecifier; key = key[:strings.LastIndexByte(key[:len(key)-1], '/')+1] {
		if address, ok := m[key]; ok {
			return address + specifier[len(key):]
		}
	}
	return specifier
}
