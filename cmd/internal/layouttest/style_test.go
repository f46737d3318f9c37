package layouttest

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"slices"
	"testing"
)

// A reader takes the header of an if for a question, and misses a change of state in it.
func TestNoIfHeaderAssignsToAField(t *testing.T) {
	eachGoFile(t, func(name string) error {
		positions := token.NewFileSet()
		file, err := parser.ParseFile(positions, path.Join(root, name), nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil || ast.IsGenerated(file) {
			return err
		}
		for node := range ast.Preorder(file) {
			if statement, ok := node.(*ast.IfStmt); ok && slices.ContainsFunc(assignedBy(statement.Init), isNotAVariable) {
				t.Errorf("%s:%d: move the assignment to a line of its own, above the if", name, positions.Position(node.Pos()).Line)
			}
		}
		return nil
	})
}

func assignedBy(statement ast.Stmt) []ast.Expr {
	switch statement := statement.(type) {
	case *ast.AssignStmt:
		return statement.Lhs
	case *ast.IncDecStmt:
		return []ast.Expr{statement.X}
	}
	return nil
}

// isNotAVariable is true of a field, an element, and what a pointer points to.
func isNotAVariable(target ast.Expr) bool {
	_, isName := target.(*ast.Ident)
	return !isName
}
