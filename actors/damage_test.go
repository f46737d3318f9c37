package actors

import (
	"bytes"
	"errors"
	"testing"

	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/persistence"
)

func TestDamagedStateEndsTheRunWithoutARestart(t *testing.T) {
	for name, damage := range map[string]struct {
		prefix string
		apply  func(ops storage.Ops, key []byte) storage.Ops
	}{
		"a queue's chunk is missing":   {"q", storage.Ops.Delete},
		"a host's record is cut short": {"h", func(ops storage.Ops, key []byte) storage.Ops { return ops.Put(key, []byte{0x80}) }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			site := serveLab(t, nil)
			l := newLab(t, site.url+"/")
			l.cfg.Crawl.MaxPages = 2
			l.crawl()

			store, err := persistence.OpenState(l.cfg.Crawl.Dir)
			l.must(err)
			write := storage.Write{Partition: urls.PartitionOf(urls.Split(site.url + "/").Host)}
			l.must(store.Scan(write.Partition, []byte(damage.prefix), nil, func(key, _ []byte) bool {
				write.Ops = damage.apply(write.Ops, bytes.Clone(key))
				return true
			}))
			l.must(errors.Join(store.Commit(storage.Commit{Writes: []storage.Write{write}}), store.Close()))

			l.cfg.Crawl.MaxPages = 0
			if err := l.run(t.Context()); !errors.Is(err, storage.ErrDamaged) || l.restarts("frontier") != 0 {
				t.Errorf("got %v:\n%s", err, &l.log)
			}
		})
	}
}
