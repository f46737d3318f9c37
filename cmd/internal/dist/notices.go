package main

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const noticesName = "THIRD-PARTY-NOTICES.txt"

// otherNotices are for what is in the binary, but whose licence no Go module carries.
//
//go:embed notices
var otherNotices embed.FS

// linkedPackage is a package of another module that the binary contains.
type linkedPackage struct {
	module, version string
	moduleDir, dir  string
}

// linkedPackages lists what the binary of one platform is made of. Go's own library counts as one package.
func linkedPackages(env []string) ([]linkedPackage, error) {
	const format = "{{with .Module}}{{if not .Main}}{{.Path}}\t{{.Version}}\t{{.Dir}}\t{{$.Dir}}{{end}}{{end}}"
	listed, listErr := output(env, "go", "list", "-deps", "-f", format, "./cmd/troupe")
	toolchain, envErr := output(env, "go", "env", "GOVERSION", "GOROOT")
	if err := errors.Join(listErr, envErr); err != nil {
		return nil, err
	}
	goVersion, goRoot, _ := strings.Cut(strings.TrimSpace(string(toolchain)), "\n")
	packages := []linkedPackage{{"Go", goVersion, goRoot, goRoot}}
	for line := range strings.Lines(string(listed)) {
		if f := strings.Split(strings.TrimSpace(line), "\t"); len(f) == 4 {
			packages = append(packages, linkedPackage{f[0], f[1], f[2], f[3]})
		}
	}
	return packages, nil
}

// noticesOf joins the packages' licence files and otherNotices into one text. It fails
// for a package without a licence, since that may not be handed on.
func noticesOf(packages []linkedPackage) ([]byte, error) {
	texts := map[string][]byte{} // by heading
	for _, p := range packages {
		paths, err := p.licenceFiles()
		if err != nil {
			return nil, err
		}
		if len(paths) == 0 {
			return nil, fmt.Errorf("%s %s has no licence file", p.module, p.version)
		}
		for _, path := range paths {
			heading := fmt.Sprintf("%s %s: %s", p.module, p.version, filepath.ToSlash(path[len(p.moduleDir)+1:]))
			texts[heading], err = os.ReadFile(path)
			if err != nil {
				return nil, err
			}
		}
	}
	others, err := fs.ReadDir(otherNotices, "notices")
	if err != nil {
		return nil, err
	}
	for _, other := range others {
		texts[strings.TrimSuffix(other.Name(), ".txt")], err = otherNotices.ReadFile("notices/" + other.Name())
		if err != nil {
			return nil, err
		}
	}
	all := bytes.NewBufferString("Troupe contains the work of others, under the licences below. The source of each Go module\nis at the address that is its name.\n")
	for _, heading := range slices.Sorted(maps.Keys(texts)) {
		fmt.Fprintf(all, "\n%[1]s\n%[2]s\n%[1]s\n\n%[3]s\n", strings.Repeat("=", 78), heading, bytes.TrimSpace(texts[heading]))
	}
	return all.Bytes(), nil
}

// licenceFiles looks in the package's folder and in each one above it, up to its module's,
// because a module may give some of its folders licences of their own.
func (p linkedPackage) licenceFiles() (paths []string, err error) {
	isLicence := regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)`)
	for dir := p.dir; len(dir) >= len(p.moduleDir); dir = filepath.Dir(dir) {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if e.Type().IsRegular() && isLicence.MatchString(e.Name()) && filepath.Ext(e.Name()) != ".go" {
				paths = append(paths, filepath.Join(dir, e.Name()))
			}
		}
	}
	return paths, nil
}
