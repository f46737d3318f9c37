package persistence

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/storage/memstore"
)

// reopener closes the store that it returned last, and opens it again.
type reopener func() storage.Store

func TestContract(t *testing.T) {
	stores := map[string]func(*testing.T) reopener{
		"badger": func(t *testing.T) reopener {
			dir := t.TempDir()
			var s *Store
			return func() storage.Store {
				if s != nil {
					ok(t, s.Close())
				}
				s = open(t, testOptions(dir))
				return s
			}
		},
		"memory": func(t *testing.T) reopener {
			s := memstore.New()
			return func() storage.Store {
				ok(t, s.Close())
				return s
			}
		},
	}
	for name, test := range map[string]func(*testing.T, reopener){
		"reads": contractReads, "refusals": contractRefusals, "snapshot": contractSnapshot,
		"random": contractRandom, "reads beside switches": contractSwitches,
	} {
		for kind, store := range stores {
			t.Run(name+"/"+kind, func(t *testing.T) { test(t, store(t)) })
		}
	}
}

func mode(m storage.Mode, w storage.Write) storage.Write {
	w.Mode = m
	return w
}

func contractReads(t *testing.T, reopen reopener) {
	s := reopen()
	w := put(7, "a", "old", "b1", "", "b2", "2", "b3", "3", "c", "4", "", "root", "a", "new")
	w.Ops = w.Ops.Delete([]byte("c"))
	commit(t, s, w, put(8, "b0", "other"), put(storage.Local, "b", "mine"))
	clear(w.Ops)
	for _, c := range [][3]string{
		{"", "", "=root a=new b1= b2=2 b3=3"},
		{"b", "", "b1= b2=2 b3=3"},
		{"b", "a", "b1= b2=2 b3=3"},
		{"b", "b2", "b2=2 b3=3"},
		{"b", "c", ""},
	} {
		if got := dump(t, s, 7, c[0], c[1]); got != c[2] {
			t.Errorf("prefix %q from %q: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
	if v := must(s.Get(7, []byte("b1"))); v == nil || len(v) != 0 {
		t.Errorf("an empty value reads as %#v", v)
	}
	if v := must(s.Get(7, []byte("b"))); v != nil {
		t.Errorf("an absent key reads as %q", v)
	}
	visits := 0
	ok(t, s.Scan(7, nil, nil, func(_, _ []byte) bool {
		visits++
		return string(must(s.Get(storage.Local, []byte("b")))) != "mine"
	}))
	if visits != 1 {
		t.Errorf("a scan that was told to stop made %d visits", visits)
	}
}

func contractRefusals(t *testing.T, reopen reopener) {
	for _, bad := range []storage.Write{
		{Mode: storage.Stage}, {Mode: storage.Switch}, {Mode: 9}, {Partition: storage.Local + 1}, mode(storage.Drop, put(0, "k", "v")),
	} {
		if reopen().Commit(storage.Commit{Writes: []storage.Write{put(1, "k", "v"), bad}}) == nil {
			t.Errorf("%+v was accepted", bad)
		}
	}
	if got := dump(t, reopen(), 1, "", ""); got != "" {
		t.Errorf("a refused commit left %q", got)
	}
}

func contractSnapshot(t *testing.T, reopen reopener) {
	s := reopen()
	commit(t, s, put(3, "a", "1", "a\x00", "", "c", "3"))
	snapshot := s.Snapshot(3)
	defer snapshot.Close()
	var pieces []string
	for last := false; !last; {
		commit(t, s, put(3, "b", "late"), storage.Write{Partition: 3, Mode: storage.Drop})
		var ops storage.Ops
		var err error
		ops, last, err = snapshot.Next(1)
		ok(t, err)
		pieces = append(pieces, string(ops))
	}
	want := []string{string(put(3, "a", "1").Ops), string(put(3, "a\x00", "").Ops), string(put(3, "c", "3").Ops)}
	if !slices.Equal(pieces, want) {
		t.Errorf("got %q, want %q", pieces, want)
	}
	empty := s.Snapshot(3)
	defer empty.Close()
	if ops, last, err := empty.Next(100); len(ops) > 0 || !last || err != nil {
		t.Errorf("an empty partition gave %q, %v, %v", ops, last, err)
	}
}

// contractRandom compares random writes in every mode with two maps.
func contractRandom(t *testing.T, reopen reopener) {
	r := rand.New(rand.NewPCG(1, 2))
	s := reopen()
	live, staged := map[string]string{}, map[string]string(nil)
	for step := range 150 {
		var writes []storage.Write
		for range 1 + r.IntN(3) {
			w := storage.Write{Partition: storage.Local, Mode: storage.Mode(max(0, r.IntN(9)-4))}
			if staged == nil && (w.Mode == storage.Stage || w.Mode == storage.Switch) {
				w.Mode = storage.Begin
			}
			var target map[string]string
			switch w.Mode {
			case storage.Live:
				target = live
			case storage.Begin:
				staged = map[string]string{}
				target = staged
			case storage.Stage:
				target = staged
			case storage.Switch:
				live, staged = staged, nil
			case storage.Drop:
				live, staged = map[string]string{}, nil
			}
			for i := 0; target != nil && i < 12; i++ {
				key := fmt.Sprint(r.IntN(30))
				if r.IntN(3) == 0 {
					delete(target, key)
					w.Ops = w.Ops.Delete([]byte(key))
				} else {
					target[key] = strings.Repeat(fmt.Sprint(step), r.IntN(400))
					w.Ops = w.Ops.Put([]byte(key), []byte(target[key]))
				}
			}
			writes = append(writes, w)
		}
		commit(t, s, writes...)
		if step%30 == 29 {
			s = reopen()
		}
		var want []string
		for _, key := range slices.Sorted(maps.Keys(live)) {
			want = append(want, key+"="+live[key])
		}
		if dump(t, s, storage.Local, "", "") != strings.Join(want, " ") {
			t.Fatalf("the store differs after commit %d", step)
		}
	}
}

func contractSwitches(t *testing.T, reopen reopener) {
	s := reopen()
	commit(t, s, put(5, "k", "v"))
	done := make(chan struct{})
	var reader sync.WaitGroup
	defer reader.Wait()
	defer close(done)
	reader.Go(func() {
		for {
			select {
			case <-done:
				return
			default:
				if v, err := s.Get(5, []byte("k")); string(v) != "v" {
					t.Errorf("a key of every copy reads as %q, %v", v, err)
					return
				}
			}
		}
	})
	for range 40 {
		commit(t, s, mode(storage.Begin, put(5, "k", "v")), mode(storage.Switch, put(5)))
	}
}
