package settings

import (
	"encoding/json"
	"slices"
	"testing"
)

func TestTheSettingsOfAnotherReleaseNeedAtMostOneChange(t *testing.T) {
	file := Default()
	file.Hosts = []Host{{Match: "a.test", Token: "secret"}}
	for _, c := range []struct {
		why              string
		edit             func(Shared)
		changes, unknown []string
	}{
		{"the same release", func(Shared) {}, nil, nil},
		{"an older one lacks a key", func(s Shared) { delete(s, "fetch.timeout") }, nil, nil},
		{"or the keys of a [[host]] table", func(s Shared) { s["host"] = json.RawMessage(`[{"Match": "a.test"}]`) }, nil, nil},
		{"a newer one has a key more", func(s Shared) { s["fetch.new"] = json.RawMessage("1") }, nil, []string{"fetch.new"}},
		{"and a value differs too", func(s Shared) {
			s["fetch.new"], s["crawl.max_depth"] = json.RawMessage("1"), json.RawMessage("7")
		}, []string{"crawl.max_depth"}, []string{"fetch.new"}},
	} {
		cluster := Share(file)
		c.edit(cluster)
		changes, err := cluster.Changes(file)
		if err != nil || !slices.Equal(changes, c.changes) || !slices.Equal(cluster.Unknown(), c.unknown) {
			t.Errorf("%s: changes %q (%v), unknown %q", c.why, changes, err, cluster.Unknown())
		}
		running, _ := cluster.Apply(file)
		if changes, err := cluster.Changes(running); len(changes) > 0 || err != nil {
			t.Errorf("%s: the node would restart again for %q (%v)", c.why, changes, err)
		}
	}
}
