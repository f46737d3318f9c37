package layouttest

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

const (
	module = "github.com/troupe-crawler/troupe/"
	root   = "../../.."
)

// layer returns the height of a top-level folder, or 0 if it may hold no Go code.
// A package may import its own top-level folder, and those of a lower layer.
func layer(folder string) int {
	switch folder {
	case "examples":
		return 5
	case "cmd":
		return 4
	case "actors":
		return 3
	case "cluster", "frontier", "fetch", "persistence":
		return 2
	case "internal":
		return 1
	}
	return 0
}

func topFolder(name string) string {
	top, _, _ := strings.Cut(name, "/")
	return top
}

// ignored returns the patterns of .gitignore, which cover what building and running leave.
func ignored(t *testing.T) []string {
	t.Helper()
	text, err := os.ReadFile(root + "/.gitignore")
	if err != nil {
		t.Fatal(err)
	}
	return strings.Fields(strings.ReplaceAll(string(text), "/", ""))
}

func TestWhatStandsAtTheTop(t *testing.T) {
	allowed := append(ignored(t), ".*", "docs", "go.mod", "go.sum", "Makefile", "README.md")
	entries, err := os.ReadDir(root)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		name := entry.Name()
		matches := func(pattern string) bool { ok, _ := path.Match(pattern, name); return ok }
		if path.Ext(name) == ".go" || layer(name) == 0 && !slices.ContainsFunc(allowed, matches) {
			t.Errorf("%s may not stand at the top of the repository; see the layout in docs/architecture.md", name)
		}
	}
}

// eachGoFile visits every Go file by its path from the root, also tests and the files for other systems.
func eachGoFile(t *testing.T, visit func(name string) error) {
	t.Helper()
	visited := 0
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (layer(topFolder(name)) == 0 || entry.Name() == "testdata"):
			return fs.SkipDir
		case path.Ext(name) != ".go":
			return nil
		}
		visited++
		return visit(name)
	})
	if err != nil || visited == 0 {
		t.Fatalf("visited %d files: %v", visited, err)
	}
}

func TestImportsPointOneWay(t *testing.T) {
	checked := 0
	eachGoFile(t, func(name string) error {
		from := topFolder(name)
		file, err := parser.ParseFile(token.NewFileSet(), path.Join(root, name), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, "\"`"), module)
			if !ours {
				continue
			}
			checked++
			if to := topFolder(imported); to != from && layer(to) >= layer(from) {
				t.Errorf("%s imports %s, but %s/ may not depend on %s/", name, imported, from, to)
			}
		}
		return nil
	})
	if checked == 0 {
		t.Fatal("found no import of this module")
	}
}
