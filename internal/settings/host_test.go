package settings

import "testing"

func TestForHost(t *testing.T) {
	hosts := []Host{{Match: "[::1]:81"}, {Match: "[::2]"}, {Match: "a.test:8080"}, {Match: "*.b.test"}}
	for name, want := range map[string]int{
		"[::1]": 0, "[::2]": 1, "[::3]": -1, "a.test": 2, "www.a.test": -1, "b.test": 3, "x.y.b.test": 3, "ab.test": -1,
	} {
		if got := ForHost(hosts, name); got != want {
			t.Errorf("%s matches entry %d, want %d", name, got, want)
		}
	}
}
