package settings

// Table turns pages, or an API's answers, into rows with typed columns.
type Table struct {
	Name    string   `toml:"name" doc:"The table's name in the output, and for troupe export --table."`
	Match   string   `toml:"match" doc:"A regular expression for the URLs that the table reads. The default is all."`
	Decimal string   `toml:"decimal" doc:"The decimal mark, \".\" or \",\", for numbers that can be read in two ways. By default the page's language decides."`
	Rows    Source   `toml:"rows"`
	Next    NextPage `toml:"next"`
	Columns []Column `toml:"columns"`
}

// Source says where in a page something is found.
type Source struct {
	CSS    string `toml:"css" doc:"A CSS selector. Each match is a row. By default a page is one row."`
	XPath  string `toml:"xpath" doc:"An XPath 1.0 expression. Each match is a row."`
	JSON   string `toml:"json" doc:"A JSONPath into a JSON answer, or into the element that css selects. Each match is a row."`
	JSONLD string `toml:"json_ld" doc:"A JSONPath into the page's JSON-LD. Each match is a row."`
}

// NextPage says where an answer names the next one.
type NextPage struct {
	CSS    string `toml:"css" doc:"A CSS selector for the link to the next page."`
	XPath  string `toml:"xpath" doc:"An XPath 1.0 expression for the link to the next page."`
	JSON   string `toml:"json" doc:"A JSONPath to the next page's URL or cursor."`
	JSONLD string `toml:"json_ld" doc:"A JSONPath into the page's JSON-LD."`
	Param  string `toml:"param" doc:"The query parameter that takes the cursor. Without it, the value is a URL."`
}

// Column is one value of a row.
type Column struct {
	Name      string     `toml:"name" doc:"The column's name."`
	CSS       string     `toml:"css" doc:"A CSS selector, matched inside the row."`
	XPath     string     `toml:"xpath" doc:"An XPath 1.0 expression, in which . is the row."`
	JSON      string     `toml:"json" doc:"A JSONPath, in which $ is the row, or the JSON inside the element that css selects."`
	JSONLD    string     `toml:"json_ld" doc:"A JSONPath into the page's JSON-LD."`
	Attribute string     `toml:"attribute" doc:"Read this attribute of the element, and not its text."`
	Regex     string     `toml:"regex" doc:"Keep only what this regular expression's first group matches."`
	Type      ColumnType `toml:"type" doc:"One of text, number, url, date, bool, html and markdown. The default is text, or a JSON value's own type."`
	Decimal   string     `toml:"decimal" doc:"Overrides the same key of the table."`
	All       bool       `toml:"all" doc:"Give a list of all matches, and not the first."`
	Required  bool       `toml:"required" doc:"Drop a row that has no value in this column."`
}

// ColumnType is what a column's values are read as.
type ColumnType string

// The types of a column.
const (
	TypeText     ColumnType = "text"
	TypeNumber   ColumnType = "number"
	TypeURL      ColumnType = "url"
	TypeDate     ColumnType = "date"
	TypeBool     ColumnType = "bool"
	TypeHTML     ColumnType = "html"
	TypeMarkdown ColumnType = "markdown"
)

// SourceOf returns where a column is found.
func SourceOf(c Column) Source { return Source{c.CSS, c.XPath, c.JSON, c.JSONLD} }

// SourceOfNext returns where the next page's URL or cursor is found.
func SourceOfNext(n NextPage) Source { return Source{n.CSS, n.XPath, n.JSON, n.JSONLD} }

// IsOnlyJSON reports whether s is a JSONPath and nothing else.
func IsOnlyJSON(s Source) bool { return s.JSON != "" && s == Source{JSON: s.JSON} }

// ReadsJSON reports whether a table reads JSON answers. Any other table reads HTML pages.
func ReadsJSON(t Table) bool {
	if t.Rows != (Source{}) {
		return IsOnlyJSON(t.Rows)
	}
	for _, c := range t.Columns {
		if !IsOnlyJSON(SourceOf(c)) {
			return false
		}
	}
	return true
}
