package jsondoc

import (
	"fmt"
	"slices"
	"testing"

	"github.com/theory/jsonpath"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/extracttest"
)

func TestAFilterKeepsWhatTheLibraryKeeps(t *testing.T) {
	meter, err := extracttest.Budget().Begin(t.Context(), 0)
	if err != nil {
		t.Fatal(err)
	}
	defer meter.End()
	document, err := NewParser(meter).Parse(`[{"a": 1, "b": [{"c": 2}]}, {"a": null}, {"b": []}, [{"c": 3}], "text", {"d": {"c": 2}}]`)
	if err != nil {
		t.Fatal(err)
	}
	for _, filter := range []string{
		"@.a", "!@.a", "@..c", "!@..c", "$..c", "$[*].x", "@.b[*]", "@.a && @.b || @.d", "!(@.a || @..c)", "(@.a || @.d) && @..[?@.c == 2]",
		"@.a == $[0].a", "count(@..c) == 1", "!match(@, 't.*')", "@[?$[?@.d]]",
	} {
		path := jsonpath.MustParse("$[?" + filter + "]")
		var got, want []string
		for _, value := range document.Select(path) {
			got = append(got, fmt.Sprint(value.data))
		}
		for _, data := range path.Select(document.data) {
			want = append(want, fmt.Sprint(data))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", filter, got, want)
		}
	}
}
