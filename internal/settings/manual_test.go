package settings

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the keys of docs/configuration.md")

func TestManualHasEveryKey(t *testing.T) {
	const path, heading = "../../docs/configuration.md", "\n## Keys\n"
	manual, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	prose, got, _ := strings.Cut(string(manual), heading)
	want := keyTables(reflect.ValueOf(Default()), "")
	if *update {
		err = os.WriteFile(path, []byte(prose+heading+want), 0o666)
	} else if got != want {
		t.Error("docs/configuration.md is out of step; run go test ./internal/settings -update")
	}
	if err != nil {
		t.Fatal(err)
	}
}

func keyTables(table reflect.Value, parent string) string {
	var rows, tables string
	for _, f := range Keys(table.Type()) {
		key, value := JoinKey(parent, f.Name), table.Field(f.Index)
		if f.Table() != nil {
			if value.Kind() == reflect.Slice {
				value = reflect.Zero(f.Table())
			}
			tables += fmt.Sprintf("\n### `%s`\n\n| Key | Default | Meaning |\n| --- | --- | --- |\n%s", f.Heading(key), keyTables(value, key))
			continue
		}
		shown := "`" + literal(value) + "`"
		switch {
		case key == "workers.count":
			shown = "the number of cores"
		case key == "fetch.user_agent":
			shown = "`\"troupe/VERSION\"`"
		case value.Kind() == reflect.Pointer, key == "task.data":
			shown = "not set"
		}
		rows += fmt.Sprintf("| `%s` | %s | %s |\n", f.Name, shown, strings.ReplaceAll(f.Doc, "*", `\*`))
	}
	return rows + tables
}
