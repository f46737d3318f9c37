package supervisor

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/frontieractor"
	"github.com/troupe-crawler/troupe/actors/internal/heartbeat"
	"github.com/troupe-crawler/troupe/actors/internal/master"
	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/actors/internal/worker"
	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/settings"
)

// syntaxOf visits every syntax node of a sibling package, without its tests.
func syntaxOf(t *testing.T, pkg string, visit func(ast.Node)) {
	paths, _ := filepath.Glob(filepath.Join("..", pkg, "*.go"))
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if !strings.HasSuffix(path, "_test.go") {
				visit(node)
			}
		}
	}
}

func typeName(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.StarExpr:
		return typeName(e.X)
	case *ast.SelectorExpr:
		return e.Sel.Name
	case *ast.Ident:
		return e.Name
	}
	return ""
}

// Go does not check that a type switch is complete, so this test does.
func TestEveryMessageHasACaseInItsReceiver(t *testing.T) {
	packages := map[string]string{
		"ToMaster": "master", "ToFrontier": "frontieractor", "ToHeartbeat": "heartbeat", "ToWorker": "worker",
		"ToSlots": "supervisor", "ToSupervisor": "supervisor", "ToSelf": "supervisor", "ToRaft": "remote", "ToControl": "control",
		"ToRenderer": "renderer", "ToTabs": "supervisor",
	}
	handled := map[string]bool{}
	for receiver, pkg := range packages {
		syntaxOf(t, pkg, func(node ast.Node) {
			if clause, ok := node.(*ast.CaseClause); ok {
				for _, e := range clause.List {
					handled[receiver+" "+typeName(e)] = true
				}
			}
		})
	}
	var declared []string
	syntaxOf(t, "message", func(node ast.Node) {
		switch method, ok := node.(*ast.FuncDecl); {
		case ok && method.Name.Name == "Run":
			handled["ToDisk "+typeName(method.Recv.List[0].Type)] = true
		case ok && method.Name.Name == "receiver":
			receiver := typeName(method.Body.List[0].(*ast.ReturnStmt).Results[0])
			declared = append(declared, receiver+" "+typeName(method.Recv.List[0].Type))
		}
	})
	for _, name := range declared {
		if !handled[name] {
			t.Errorf("nothing handles %s", name)
		}
	}
	if len(declared) == 0 {
		t.Error("package message declares no message")
	}
}

func TestAMachinePanicsOnAnotherReceiversMessage(t *testing.T) {
	now, cfg := time.Unix(1e9, 0), settings.Default()
	frontierActor, err := frontieractor.New(now, frontieractor.Options{Frontier: frontier.Options{Config: cfg}})
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range []message.Machine{master.New("n", 1), frontierActor, worker.New(now, worker.Options{}), heartbeat.New(now, heartbeat.Options{Config: cfg})} {
		func() {
			defer func() {
				if err, _ := recover().(error); err == nil || !strings.Contains(err.Error(), "message.Seeded") {
					t.Errorf("%T answers with %v", m, err)
				}
			}()
			m.Step(now, message.Seeded{})
		}()
	}
}
