package jsondoc

import (
	"slices"
	"strings"

	"github.com/theory/jsonpath/spec"
)

// passes reports whether current, a part of v, passes a filter. The queries that a filter tests for a match are
// walked here, since each can hold filters of its own. Comparisons and functions are left to the library.
func (v Value) passes(filter spec.LogicalOr, current any) bool {
	fails := func(test spec.BasicExpr) bool { return !v.passesTest(test, current) }
	return slices.ContainsFunc(filter, func(all spec.LogicalAnd) bool { return !slices.ContainsFunc(all, fails) })
}

func (v Value) passesTest(test spec.BasicExpr, current any) bool {
	switch test := test.(type) {
	case *spec.ParenExpr:
		return v.passes(test.LogicalOr, current)
	case *spec.NotParenExpr:
		return !v.passes(test.LogicalOr, current)
	case *spec.ExistExpr:
		return v.finds(test.PathQuery, current)
	case *spec.NonExistExpr:
		return !v.finds(test.PathQuery, current)
	}
	return spec.Filter(spec.And(test)).Eval(current, v.data)
}

func (v Value) finds(query *spec.PathQuery, current any) bool {
	if query.Singular() != nil { // it takes one step for each segment
		return len(query.Select(current, v.data)) > 0
	}
	if strings.HasPrefix(query.String(), "$") {
		current = v.data
	}
	return len(v.follow(query, current)) > 0
}
