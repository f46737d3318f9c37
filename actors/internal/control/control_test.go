package control

import (
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/storage/memstore"
	"github.com/troupe-crawler/troupe/internal/urls"
)

func TestListedNamesMayNotBePrivate(t *testing.T) {
	typed, task := []string{"http://a.test/"}, []model.Task{{URL: "http://a.test/"}}
	for _, a := range []api.Addition{{URLs: typed}, {Tasks: task}, {URLs: typed, Listed: true}, {Tasks: task, Listed: true}} {
		now, partition, seeds := time.Unix(1, 0), urls.PartitionOf("a.test"), new(frontier.Seeds)
		f, notMade := frontier.New(now, frontier.Options{Config: settings.Default()})
		state, notLoaded := frontier.Load(memstore.New(), partition)
		if _, err := Gather(seeds, a); err != nil || notMade != nil || notLoaded != nil {
			t.Fatal(err, notMade, notLoaded)
		}
		f.Adopt(now, state, 1)
		f.SetGate(partition, frontier.Gate{Fetch: true})
		f.Receive(now, seeds.Batches()[0])
		if lease := f.Next(now); lease == nil || lease.AllowPrivate == a.Listed {
			t.Errorf("%+v gave the lease %v", a, lease)
		}
	}
}

func TestTheNoteOnLostPartitionsAgreesWithItsNumber(t *testing.T) {
	for lost, want := range map[int]string{1: "1 partition has no copy", 2: "2 partitions have no copy"} {
		if note := lostPartitionsNote(lost); !strings.HasPrefix(note, want) {
			t.Errorf("got %q", note)
		}
	}
}
