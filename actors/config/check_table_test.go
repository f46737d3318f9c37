package config

import (
	"strings"
	"testing"
)

func TestMistakesInATableNameItAndTheColumn(t *testing.T) {
	const inColumn, inTable = `(table "pots", column "price") `, `(table "pots") `
	column := func(keys string) string {
		return `columns = [{ name = "n", css = "h1" }, { name = "price", ` + keys + ` }]`
	}
	for keys, want := range map[string]string{
		column(`css = "p["`):                                   "columns[2].css " + inColumn,
		column(`xpath = "//p["`):                               "columns[2].xpath " + inColumn,
		column(`xpath = "//p]"`):                               "columns[2].xpath " + inColumn,
		column(`xpath = "//p) b"`):                             "columns[2].xpath " + inColumn,
		column(`json_ld = "sku"`):                              "columns[2].json_ld " + inColumn,
		column(`css = "p", type = "float"`):                    "columns[2].type " + inColumn,
		column(`css = "p", regex = "("`):                       "columns[2].regex " + inColumn,
		column(`css = "p", decimal = ","`):                     "columns[2].decimal " + inColumn,
		column(`css = "p", all = "yes"`):                       "columns[2].all " + inColumn,
		column(`css = "p", attr_name = "id"`):                  "columns[2].attr_name " + inColumn,
		column(`css = "p", xpath = "//p"`):                     inColumn + "has more than one source",
		column(`type = "number"`):                              inColumn + "has no source",
		column(`json = "$.a"`):                                 inColumn + "has no JSON to read",
		column(`css = "p"`) + "\nrows = { json = '$[*]' }":     `(table "pots", column "n") reads HTML`,
		column(`css = "p"`) + "\nrows = { css = '>>' }":        "rows.css " + inTable,
		column(`css = "p"`) + "\nnext = { param = 'after' }":   "next " + inTable,
		column(`css = "p" }, { name = "Price", css = "other"`): `(table "pots", column "Price") is used twice`,
		column(`css = "p::text"`):                              "leave out ::text",
		column(`css = "a::attr(href)"`):                        `attribute = "href"`,
		column(`css = ".//p"`):                                 "write xpath in place of css",
		column(`selector = "p"`):                               "use one of name, css, xpath",
		column(`css = "p"`) + "\nrows = 'li'":                  `as in { css = "li" }`,
		"":                                                     "columns " + inTable + "is missing",
	} {
		if _, err := Load(saved(t, t.TempDir(), "[[extract.table]]\nname = 'pots'\n"+keys)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s:\ngot %v, want %s in it", keys, err, want)
		}
	}
}
