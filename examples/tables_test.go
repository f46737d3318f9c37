package examples

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
)

// shop has two pages of a list, and a page for each of three products.
func shop() pages {
	const entry = `<li class=product><a class=title href=/p/%[1]s>%[1]s</a><span class=price>%s</span><a href="/compare?p=%[1]s">Compare</a></li>`
	const product = `<html lang=de><h1>%[1]s</h1><p class=price>%s</p><img src="data:," data-src=/%[1]s.jpg><table><tr><th>Weight<td>ca. %[3]s g</table>
		<script type=application/ld+json>{"@graph": [{"sku": "0%[1]s", "offers": [{"availability": "https://schema.org/%[4]s"}]}]}</script>`
	const reduced = "<del>29,00 €</del> <ins>20,50 €</ins>"
	return pages{
		"/shop/":        fmt.Sprintf(entry, "pot", reduced) + fmt.Sprintf(entry, "cup", "4 €") + `<a class=next href="?page=2">Next</a>`,
		"/shop/?page=2": fmt.Sprintf(entry, "urn", "1.299,- €"),
		"/p/pot":        fmt.Sprintf(product, "pot", reduced, "1.200", "InStock"),
		"/p/cup":        fmt.Sprintf(product, "cup", "4 €", "90", "OutOfStock"),
		"/p/urn":        fmt.Sprintf(product, "urn", "1.299 €", "?", "InStock"),
	}
}

// expectText compares a text in which the site's URL is left out.
func expectText(t *testing.T, got, url, want string) {
	t.Helper()
	if got = strings.ReplaceAll(got, url, ""); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestShop(t *testing.T) {
	f, url := job(t, shop(), "shop.toml")
	mentions(t, f.run("try", url+"/p/pot", "-c", "shop.toml"), "Table products, 1 row", "pot   20.5   0pot  true      1200")
	f.run("run", "-c", "shop.toml")
	f.run("export", "-c", "shop.toml", "--table", "products", "--out", "products.csv")
	expectText(t, f.read("products.csv"), url, `name,price,sku,in_stock,grams,picture,url
cup,4,0cup,false,90,/cup.jpg,/p/cup
pot,20.5,0pot,true,1200,/pot.jpg,/p/pot
urn,1299,0urn,true,,/urn.jpg,/p/urn
`)
	if n := len(f.export("-c", "shop.toml")); n != len(shop()) {
		t.Errorf("%d URLs were fetched", n)
	}
}

func TestShopList(t *testing.T) {
	f, url := job(t, shop(), "shop-list.toml")
	f.run("run", "-c", "shop-list.toml", "--max-depth", "0")
	expectText(t, f.run("export", "-c", "shop-list.toml", "--table", "products", "--format", "csv"), url, `name,price,link,url
pot,20.5,/p/pot,/shop/
cup,4,/p/cup,/shop/
urn,1299,/p/urn,/shop/?page=2
`)
}

// api serves the JSON that answer gives, to a request with the token.
func api(answer func(r *http.Request) string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer sesame" || !strings.HasPrefix(r.URL.Path, "/api/") {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, answer(r))
	}
}

func TestAPI(t *testing.T) {
	f, url := job(t, api(func(r *http.Request) string {
		return map[string]string{
			"limit=100":          `{"items": [{"id": 7, "created": "2024-05-03T10:00:00Z", "total": "20.50", "lines": [{"sku": "007"}]}], "next": "c2"}`,
			"limit=100&after=c2": `{"items": [{"id": 8}], "next": null}`,
		}[r.URL.RawQuery]
	}), "api.toml")
	mentions(t, f.run("try", url+"/api/orders?limit=100", "-c", "api.toml"), "Table orders, 1 row", "Next page: "+url+"/api/orders?limit=100&after=c2")
	f.run("run", "-c", "api.toml")
	expectText(t, f.run("export", "-c", "api.toml", "--table", "orders"), url, `{"id":7,"day":"2024-05-03","total":20.5,"skus":["007"],"url":"/api/orders?limit=100"}
{"id":8,"day":null,"total":null,"skus":[],"url":"/api/orders?limit=100&after=c2"}
`)
}

func TestAPIByPost(t *testing.T) {
	f, url := job(t, api(func(r *http.Request) string {
		var query struct{ Q string }
		if r.Method != http.MethodPost || r.Header.Get("Content-Type") != "application/json" || json.NewDecoder(r.Body).Decode(&query) != nil {
			return "refused"
		}
		return fmt.Sprintf(`{"hits":[{"title":"%s%s","score":1}],"next":"2"}`, query.Q, r.URL.Query().Get("after"))
	}), "api-search.toml", "api-search.jsonl")
	f.run("run", "-c", "api-search.toml")
	mentions(t, f.run("task", "tea", "-c", "api-search.toml"), "done", `{"row":1}`, `"title":"tea"`)
	expectText(t, f.run("export", "-c", "api-search.toml", "--table", "hits", "--format", "csv"), url, `title,score,url
tea,1,/api/search
cups,1,/api/search
tea2,1,/api/search?after=2
cups2,1,/api/search?after=2
`)
}

func TestJobsShowTheTablesOfTheirExamples(t *testing.T) {
	for page, example := range map[string]string{"shop.md": "shop.toml shop-list.toml shop-login.toml", "api.md": "api.toml"} {
		text, err := os.ReadFile("../docs/jobs/" + page)
		if err != nil {
			t.Fatal(err)
		}
		blocks := regexp.MustCompile("(?s)```toml\n(.*?)```").FindAllStringSubmatch(string(text), -1)
		for i, name := range strings.Fields(example) {
			mentions(t, folder{t: t, dir: "."}.read(name), blocks[i][1])
		}
	}
}
