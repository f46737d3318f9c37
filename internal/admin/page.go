package admin

import (
	"embed"
	"net/http"
	"path"
)

//go:embed page
var page embed.FS

func mountPage(mux *http.ServeMux) {
	// The system's table of types may call a script plain text, which nosniff makes fatal.
	types := map[string]string{
		".html": "text/html; charset=utf-8",
		".css":  "text/css; charset=utf-8",
		".js":   "text/javascript; charset=utf-8",
		".svg":  "image/svg+xml",
	}
	serve := func(w http.ResponseWriter, r *http.Request, name string) {
		content, err := page.ReadFile("page/" + name)
		if err != nil {
			notFound(w, r)
			return
		}
		w.Header().Set("Content-Type", types[path.Ext(name)])
		_, _ = w.Write(content)
	}
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { serve(w, r, "index.html") })
	mux.HandleFunc("GET /page/{name}", func(w http.ResponseWriter, r *http.Request) { serve(w, r, r.PathValue("name")) })
}
