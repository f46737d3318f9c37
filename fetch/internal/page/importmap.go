package page

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/troupe-crawler/troupe/internal/urls"
)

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

// maxImportFolders bounds the bytes of a page's encoded folders, since the queue stores them with each of its modules.
const maxImportFolders = 4 << 10

// encodeFolders returns the mappings that the page's external modules need: a line for each, with the specifier, a
// tab and the absolute address. These are the folders and, as far as there is room, the files that are exceptions to them.
func (m importMap) encodeFolders(base *urls.Base) string {
	if len(m) == 0 {
		return ""
	}
	var text []byte
	folders, full := importMap{}, false
	add := func(specifier string) bool {
		// A specifier such as "./lib/" is relative to the page, and the same text in a module means another folder.
		if full || !isAddress(m[specifier]) || strings.HasPrefix(specifier, ".") || strings.ContainsAny(specifier, "\t\n") {
			return false
		}
		url, ok := base.Resolve(nil, []byte(m[specifier]))
		if !ok {
			return false
		}
		line := specifier + "\t" + string(url) + "\n"
		if full = len(text)+len(line) > maxImportFolders; !full {
			text = append(text, line...)
		}
		return !full
	}
	specifiers := slices.Sorted(maps.Keys(m))
	for _, specifier := range specifiers {
		if strings.HasSuffix(specifier, "/") && strings.HasSuffix(m[specifier], "/") && add(specifier) {
			folders[specifier] = m[specifier]
		}
	}
	for _, specifier := range specifiers {
		if !strings.HasSuffix(specifier, "/") && folders.resolve(specifier) != specifier {
			add(specifier)
		}
	}
	return string(text)
}

// decodeFolders is the inverse of encodeFolders.
func decodeFolders(text string) importMap {
	if text == "" {
		return nil
	}
	m := importMap{}
	for line := range strings.Lines(text) {
		specifier, address, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		m[specifier] = address
	}
	return m
}
