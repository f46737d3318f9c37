package admin

import (
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/seeds"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// batchBytes keeps each request's commit short.
const batchBytes = 1 << 20

// split packs URLs and tasks, in their order, into requests that the server takes.
// It checks each item, since the crawl would find a bad one only after it had
// queued the earlier requests.
func split(a api.Addition) ([]api.Addition, error) {
	p := packer{listed: a.Listed}
	for i, address := range a.URLs {
		batch, err := place(&p, address, checkURL)
		if err != nil {
			return nil, fmt.Errorf("%w: URL %d: %w", api.ErrInvalid, i+1, err)
		}
		batch.URLs = append(batch.URLs, address)
	}
	for i, task := range a.Tasks {
		batch, err := place(&p, task, seeds.Normalize)
		if err != nil {
			return nil, fmt.Errorf("%w: task %d: %w", api.ErrInvalid, i+1, err)
		}
		batch.Tasks = append(batch.Tasks, task)
	}
	return p.batches, nil
}

func checkURL(address string) (string, error) {
	if !utf8.ValidString(address) {
		return "", errors.New("it is not UTF-8")
	}
	return urls.ParseTyped(address)
}

type packer struct {
	listed  bool
	batches []api.Addition
	used    int // bytes in the last batch
}

// place returns the batch that has room for item.
func place[Item string | model.Task](p *packer, item Item, check func(Item) (Item, error)) (*api.Addition, error) {
	if _, err := check(item); err != nil {
		return nil, err
	}
	text, err := encode(item) // its newline counts for the comma
	if err != nil {
		return nil, err
	}
	if len(text) > maxBody-len(`{"tasks":[],"listed":true}`) {
		return nil, fmt.Errorf("it is larger than %d MiB", maxBody>>20)
	}
	if len(p.batches) == 0 || p.used+len(text) > batchBytes {
		p.batches, p.used = append(p.batches, api.Addition{Listed: p.listed}), 0
	}
	p.used += len(text)
	return &p.batches[len(p.batches)-1], nil
}
