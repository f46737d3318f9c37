// Processor is the troupe command with a step of its own: it lists the security
// headers that each page lacks.
//
//	go run . run https://example.org/
//	go run . export --out missing.csv
package main

import (
	"context"

	"github.com/troupe-crawler/troupe/actors"
	"github.com/troupe-crawler/troupe/cmd/cli"
)

type finding struct {
	Missing string `json:"missing"`
}

func audit(_ context.Context, page *actors.Page) (found []finding, _ []actors.Task, _ error) {
	for _, name := range []string{"Content-Security-Policy", "Strict-Transport-Security"} {
		if page.Status == 200 && page.Header.Get(name) == "" {
			found = append(found, finding{name})
		}
	}
	return found, nil, nil
}

func main() {
	cli.Main(actors.Options{Pipeline: actors.Pipeline[finding]{Process: audit}})
}
