package actors_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/troupe-crawler/troupe/actors"
	"github.com/troupe-crawler/troupe/actors/config"
)

// apiShop starts a small site, and returns a config with a fresh folder.
func apiShop() (url string, cfg config.Config, remove func()) {
	mux := http.NewServeMux()
	for pattern, body := range map[string]string{
		"/{$}":       `<html><title>Shop</title><a href="/about">About</a>`,
		"/about":     `<html><title>About us</title>`,
		"/products":  `{"products": [{"name": "teapot", "price": 20}], "next": "/products2"}`,
		"/products2": `{"products": [{"name": "cup", "price": 4}]}`,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
	}
	mux.HandleFunc("POST /search", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "3 hits for ", r.FormValue("q")) })
	server := httptest.NewServer(mux)
	dir, err := os.MkdirTemp("", "crawl")
	if err != nil {
		log.Fatal(err)
	}
	return server.URL, apiConfig(dir), func() {
		server.Close()
		os.RemoveAll(dir)
	}
}

func Example() {
	url, cfg, remove := apiShop() // or config.Default(), or config.Load("troupe.toml")
	defer remove()

	cfg.Crawl.Seeds = []string{url}
	node, err := actors.New(cfg, actors.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for outcome, err := range node.Results(context.Background()) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(outcome.Status, outcome.Title)
	}
	// Output:
	// 200 Shop
	// 200 About us
}

func ExamplePipeline() {
	url, cfg, remove := apiShop()
	defer remove()

	type product struct {
		Name  string `json:"name"`
		Price int    `json:"price"`
	}
	cfg.Crawl.Seeds = []string{url + "/products"}
	node, err := actors.New(cfg, actors.Options{Pipeline: actors.Pipeline[product]{
		Process: func(_ context.Context, page *actors.Page) ([]product, []actors.Task, error) {
			var list struct {
				Products []product
				Next     string
			}
			if err := json.Unmarshal(page.Body, &list); err != nil || list.Next == "" {
				return list.Products, nil, err
			}
			return list.Products, []actors.Task{{URL: list.Next}}, nil
		},
		Complete: func(_ context.Context, _ actors.Outcome, products []product) error {
			fmt.Println(products)
			return nil
		},
	}})
	if err == nil {
		err = node.Run(context.Background())
	}
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// [{teapot 20}]
	// [{cup 4}]
}

func ExampleNode_Add() {
	url, cfg, remove := apiShop()
	defer remove()

	ctx := context.Background()
	node, err := actors.New(cfg, actors.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()
	task := actors.Task{ID: "tea", Method: "POST", URL: url + "/search", Body: "q=tea", Data: []byte(`{"row":1}`)}
	if _, err := node.Add(ctx, task); err != nil {
		log.Fatal(err)
	}
	for outcome, err := range node.Results(ctx) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s %s: %s\n", outcome.Task, outcome.Data, outcome.Body)
	}
	// Output: tea {"row":1}: 3 hits for tea
}

// inbox stands for a message queue: a task stays in it until it is acknowledged.
type inbox []actors.Task

func (in *inbox) Next(context.Context) ([]actors.Task, error) { return *in, io.EOF }

func (in *inbox) Ack(_ context.Context, tasks []actors.Task) error {
	*in = (*in)[len(tasks):]
	return nil
}

func ExampleSource() {
	url, cfg, remove := apiShop()
	defer remove()

	source := &inbox{{URL: url + "/about"}, {URL: url + "/products"}}
	node, err := actors.New(cfg, actors.Options{Source: source})
	if err == nil {
		err = node.Run(context.Background())
	}
	if err != nil {
		log.Fatal(err)
	}
	status, _ := node.Status(context.Background())
	fmt.Println(status.Tasks.Done, "done,", len(*source), "left")
	// Output: 2 done, 0 left
}
