package actors

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/actors/internal/aliastest"
)

func TestAliasesListTheirFields(t *testing.T) { aliastest.Check(t, ".") }

func TestEveryErrorKindAndChangeIsExported(t *testing.T) {
	exported, err := os.ReadFile("types.go")
	if err != nil {
		t.Fatal(err)
	}
	model, err := parser.ParseFile(token.NewFileSet(), "../internal/model/outcome.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	constants := 0
	for node := range ast.Preorder(model) {
		spec, _ := node.(*ast.ValueSpec)
		if spec == nil {
			continue
		}
		if typ, ok := spec.Type.(*ast.Ident); ok && (typ.Name == "ErrorKind" || typ.Name == "Change") {
			constants++
			if name := spec.Names[0].Name; !strings.Contains(string(exported), "= model."+name+" ") {
				t.Errorf("types.go has no constant for model.%s", name)
			}
		}
	}
	if constants == 0 {
		t.Error("outcome.go has no such constants")
	}
}
