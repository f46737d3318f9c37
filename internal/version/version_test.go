package version

import (
	"runtime/debug"
	"testing"
)

func TestCommitOf(t *testing.T) {
	clone := []debug.BuildSetting{{Key: "vcs.revision", Value: "0123456789abcdef"}, {Key: "vcs.modified", Value: "true"}}
	downloaded := debug.Module{Path: module, Version: "v0.0.0-20260101000000-ba9876543210"}
	for _, c := range []struct {
		why  string
		info debug.BuildInfo
		want string
	}{
		{"built in a clone", debug.BuildInfo{Main: debug.Module{Path: module}, Settings: clone}, "0123456789ab-dirty"},
		{"installed by version", debug.BuildInfo{Main: downloaded}, "ba9876543210"},
		{"imported", debug.BuildInfo{Main: debug.Module{Path: "other"}, Settings: clone, Deps: []*debug.Module{&downloaded}}, "ba9876543210"},
		{"built without git", debug.BuildInfo{Main: debug.Module{Path: module, Version: "(devel)"}}, ""},
	} {
		if got := commitOf(&c.info); got != c.want {
			t.Errorf("%s: got %q, want %q", c.why, got, c.want)
		}
	}
}
