// Package aliastest checks that the comment of each type alias lists the type's fields.
//
// The public packages offer types of internal packages as aliases, and go doc shows
// no fields for an alias. So each comment ends in a list, which [Check] keeps true.
package aliastest

import (
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	module  = "github.com/troupe-crawler/troupe/"
	heading = "// Its fields are:"
)

var update = flag.Bool("update", false, "rewrite the lists of fields in the comments of aliases")

// Check fails unless the comment of each exported alias of a struct in the package
// at dir ends with the list of its fields. With -update, it writes those lists.
func Check(t *testing.T, dir string) {
	t.Helper()
	own := parse(t, dir)
	checked := 0
	for _, file := range own.files {
		aliases := own.aliasesIn(file)
		// An edit moves the text after it, so go from the end of the file to its start.
		for _, a := range slices.Backward(aliases) {
			fields := own.fields(parse(t, a.targetDir), a.target, "")
			if len(fields) == 0 {
				continue
			}
			checked++
			own.compare(a, fields)
		}
	}
	if checked == 0 {
		t.Errorf("%s has no alias of a struct", dir)
	}
}

// source is one parsed package, without its tests.
type source struct {
	t         *testing.T
	dir       string
	positions *token.FileSet
	files     []*ast.File
	types     map[string]*ast.TypeSpec
}

func parse(t *testing.T, dir string) *source {
	s := &source{t: t, dir: dir, positions: token.NewFileSet(), types: map[string]*ast.TypeSpec{}}
	names, _ := filepath.Glob(filepath.Join(dir, "*.go")) // the pattern is valid
	for _, name := range names {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(s.positions, name, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		s.files = append(s.files, file)
		for _, spec := range typeSpecs(file) {
			s.types[spec.Name.Name] = spec
		}
	}
	return s
}

// typeSpecs returns a file's type declarations, each with its comment in Doc.
func typeSpecs(file *ast.File) (specs []*ast.TypeSpec) {
	for _, decl := range file.Decls {
		group, ok := decl.(*ast.GenDecl)
		if !ok || group.Tok != token.TYPE {
			continue
		}
		for _, spec := range group.Specs {
			spec := spec.(*ast.TypeSpec)
			if !group.Lparen.IsValid() {
				spec.Doc = group.Doc
			}
			specs = append(specs, spec)
		}
	}
	return specs
}

// alias is an exported alias of the type target, in the package at targetDir.
type alias struct {
	*ast.TypeSpec
	targetDir, target string
}

func (s *source) aliasesIn(file *ast.File) (aliases []alias) {
	dirs := map[string]string{}
	for _, spec := range file.Imports {
		importPath, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
		if inModule, ok := strings.CutPrefix(importPath, module); ok {
			dirs[path.Base(inModule)] = filepath.Join(s.moduleRoot(), inModule)
		}
	}
	for _, spec := range typeSpecs(file) {
		pkg, target, _ := strings.Cut(types.ExprString(spec.Type), ".")
		if spec.Assign.IsValid() && spec.Name.IsExported() && dirs[pkg] != "" {
			aliases = append(aliases, alias{spec, dirs[pkg], target})
		}
	}
	return aliases
}

func (s *source) moduleRoot() string {
	dir, err := filepath.Abs(s.dir)
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	s.t.Fatalf("%s is in no module", s.dir)
	return ""
}

// fields lists the exported fields of the struct typeName in target, as "Name Type".
// If a field is a struct that has no alias in s, the list has that struct's fields
// in its place, because the reader could look them up nowhere else.
func (s *source) fields(target *source, typeName, prefix string) (lines []string) {
	spec := target.types[typeName]
	if spec == nil {
		return nil
	}
	structure, ok := spec.Type.(*ast.StructType)
	if !ok {
		return nil
	}
	internalPackage := regexp.MustCompile(`\b(model|settings|status)\.`)
	for _, field := range structure.Fields.List {
		fieldType := internalPackage.ReplaceAllString(types.ExprString(field.Type), "")
		if len(field.Names) == 0 { // embedded
			lines = append(lines, s.fields(target, fieldType, prefix)...)
		}
		for _, name := range field.Names {
			if !name.IsExported() {
				continue
			}
			element := strings.TrimLeft(fieldType, "[]*")
			outer := prefix + name.Name
			if strings.HasPrefix(fieldType, "[]") {
				outer += "[i]"
			}
			if inner := s.fields(target, element, outer+"."); len(inner) > 0 && s.types[element] == nil {
				lines = append(lines, inner...)
			} else {
				lines = append(lines, prefix+name.Name+" "+fieldType)
			}
		}
	}
	return lines
}

// compare checks or rewrites the list in one alias's comment.
func (s *source) compare(a alias, fields []string) {
	if a.Doc == nil {
		s.t.Errorf("%s has no comment", a.Name)
		return
	}
	start, end := s.positions.Position(a.Doc.Pos()), s.positions.Position(a.Doc.End())
	text, err := os.ReadFile(start.Filename)
	if err != nil {
		s.t.Fatal(err)
	}
	newline := "\n" + strings.Repeat("\t", start.Column-1)
	listStart := newline + "//" + newline + heading
	got := string(text[start.Offset:end.Offset])
	prose, _, _ := strings.Cut(got, listStart)
	want := prose + listStart + newline + "//"
	for _, field := range fields {
		want += newline + "//\t" + field
	}
	switch {
	case got == want:
	case *update:
		text = slices.Concat(text[:start.Offset], []byte(want), text[end.Offset:])
		if err := os.WriteFile(start.Filename, text, 0o666); err != nil {
			s.t.Fatal(err)
		}
	default:
		s.t.Errorf("the comment of %s does not list its fields; run this package's tests with -run Alias -update", a.Name)
	}
}
