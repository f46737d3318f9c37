package demo

import (
	"html/template"
	"io"
	"net/http"
	"strings"
)

// Forbidden is a page that the site links to, and that its robots.txt forbids.
const Forbidden = "backstage/"

const layout = `<!DOCTYPE html>
<html lang="en">
<head><meta charset="utf-8"><title>{{.Title}} · The Lantern Players</title></head>
<body>
<nav><a href="/">Home</a> <a href="/plays/">Plays</a> <a href="/tour/">Tour</a> <a href="/about">About</a></nav>
<main>
<h1>{{.Title}}</h1>
<p>{{.Text}}</p>
{{with .Links}}<ul>{{range .}}
<li><a href="{{.Path}}">{{.Title}}</a></li>{{end}}
</ul>{{end}}
</main>
</body>
</html>
`

type page struct {
	Path, Title, Text string
	Links             []page
}

func plays() []page {
	return under("/plays/", [][2]string{
		{"The Clockmaker of Eel Street", "Every clock that she mends runs a little fast, and the town begins to arrive early for its own future."},
		{"A Quiet Word with the Tide", "A harbour master files a complaint against the sea. The sea answers, at length, twice a day."},
		{"Three Hats and a Funeral", "A farce for four actors, nine doors and one hat too few."},
		{"The Last Ferry", "Two strangers miss it, and have until morning to work out whose fault that was."},
		{"Mapmakers", "They have drawn every road in the kingdom but one, and nobody who walks it comes back to say where it goes."},
		{"Soup for the General", "A siege is lifted by a cook who refuses to be hurried."},
		{"The Understudy", "She has known the part for eleven years. Tonight the lead has a cough."},
		{"Owls in the Archive", "A librarian loses nothing, ever, and is asked to explain herself."},
	})
}

func stops() []page {
	return under("/tour/", [][2]string{
		{"The Old Granary", "Three nights in April. Bring a cushion: the seats are sacks."},
		{"Lighthouse Green", "One night in May, in the open air. The stage is lit every twelve seconds."},
		{"The Salt Market", "A week in June, with a matinee once the stalls have closed."},
		{"Millpond Barge", "Two nights in July. The audience stays on the bank, and the stage mostly does."},
		{"The Orchard", "All of August. Windfalls are free; throwing them is a review."},
		{"Winter Quarters", "From November we mend costumes, and read new plays aloud on Sundays."},
	})
}

func under(folder string, entries [][2]string) []page {
	pages := make([]page, len(entries))
	for i, entry := range entries {
		pages[i] = page{Path: folder + strings.ReplaceAll(strings.ToLower(entry[0]), " ", "-"), Title: entry[0], Text: entry[1]}
	}
	return pages
}

// site has one of each thing that a crawl reports: a redirect, a dead link,
// a forbidden page, and a link that leaves the scope.
func site() http.Handler {
	pages := append(plays(), stops()...)
	pages = append(pages,
		page{"/{$}", "Welcome", "We are a travelling theatre with one wagon, eight plays and a lantern.", []page{
			{Path: "/plays/", Title: "What we play"},
			{Path: "/tour/", Title: "Where we go"},
			{Path: "/programme", Title: "This year's programme"},
		}},
		page{"/plays/{$}", "Plays", "Each runs for about an hour, or longer if it is going well.", plays()},
		page{"/tour/{$}", "Tour", "We go where the horse agrees to go.", stops()},
		page{"/about", "About us", "The company exists only in this demonstration, and is proud of it.", []page{
			{Path: "/" + Forbidden, Title: "Backstage"},
			{Path: "/plays/the-lost-play", Title: "The play that we lost"},
			{Path: "https://elsewhere.invalid/", Title: "Our friends elsewhere"},
		}},
		page{"/" + Forbidden, "Backstage", "A polite crawler never sees this page.", nil},
	)
	mux, html := http.NewServeMux(), template.Must(template.New("page").Parse(layout))
	for _, p := range pages {
		mux.HandleFunc(p.Path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/html; charset=utf-8")
			_ = html.Execute(w, p) // it fails only when the client has gone
		})
	}
	mux.Handle("/programme", http.RedirectHandler("/plays/", http.StatusMovedPermanently))
	mux.HandleFunc("/robots.txt", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "User-agent: *\nDisallow: /"+Forbidden+"\n")
	})
	return mux
}
