// Package version says which build this is.
package version

import (
	"fmt"
	"regexp"
	"runtime"
	"runtime/debug"
)

// Number is the release's version.
const Number = "0.1.0"

const module = "github.com/troupe-crawler/troupe"

// commit is set by the linker in the Makefile's builds, and never at run time.
var commit string

// String gives the version, the commit, the toolchain and the platform.
func String() string {
	built := commit
	if info, ok := debug.ReadBuildInfo(); ok && built == "" {
		built = commitOf(info)
	}
	if built == "" {
		built = "unknown"
	}
	return fmt.Sprintf("%s (commit %s, %s %s/%s)", Number, built, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

// commitOf finds Troupe's commit, also in a program that only imports it.
func commitOf(info *debug.BuildInfo) string {
	var revision, dirty string
	for _, setting := range info.Settings {
		switch {
		case setting.Key == "vcs.revision":
			revision = setting.Value
		case setting.Key == "vcs.modified" && setting.Value == "true":
			dirty = "-dirty"
		}
	}
	if info.Main.Path == module && revision != "" {
		return fmt.Sprintf("%.12s%s", revision, dirty)
	}
	// A module that was downloaded has the commit at the end of its pseudo-version.
	for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
		if m.Path == module && m.Replace == nil {
			return regexp.MustCompile(`[0-9a-f]{12}$`).FindString(m.Version)
		}
	}
	return ""
}
