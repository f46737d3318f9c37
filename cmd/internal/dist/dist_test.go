package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/version"
)

func packagesFor(t *testing.T, goos string) []file {
	t.Helper()
	r := &release{time: time.Unix(1e9, 0).UTC(), manual: []file{
		{"examples/service/troupe.service", 0o644, []byte("unit")},
		{"examples/service/troupe.toml", 0o644, []byte("settings")},
	}}
	packages, err := r.packages(goos, "arm64", []byte("binary"))
	if err != nil {
		t.Fatal(err)
	}
	return packages
}

// unpack has a system's own tool read a package, and returns the folder that it filled.
func unpack(t *testing.T, p file, tool string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath(tool); err != nil {
		t.Skipf("%s is not installed", tool)
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "package"), p.data, 0o600); err != nil {
		t.Fatal(err)
	}
	command := exec.Command(tool, args...)
	command.Dir = dir
	if text, err := command.CombinedOutput(); err != nil || len(text) > 0 {
		t.Fatalf("%s: %v: %s", tool, err, text)
	}
	return dir
}

func expect(t *testing.T, files fs.FS, name, text string, executable bool) {
	t.Helper()
	data, err := fs.ReadFile(files, name)
	if err != nil || !strings.Contains(string(data), text) {
		t.Fatalf("%s holds %q, %v; want %q", name, data, err, text)
	}
	if info, err := fs.Stat(files, name); err != nil || (info.Mode()&0o100 != 0) != executable {
		t.Errorf("%s: executable is not %v (%v)", name, executable, err)
	}
}

func TestArchives(t *testing.T) {
	mac, windows := packagesFor(t, "darwin"), packagesFor(t, "windows")
	if stem := "troupe_" + version.Number; len(mac) != 1 || mac[0].name != stem+"_darwin_arm64.tar.gz" || windows[0].name != stem+"_windows_arm64.zip" {
		t.Errorf("got %s and %s", mac[0].name, windows[0].name)
	}
	files, err := zip.NewReader(bytes.NewReader(windows[0].data), int64(len(windows[0].data)))
	if err != nil {
		t.Fatal(err)
	}
	expect(t, files, "troupe.exe", "binary", true)
	expect(t, os.DirFS(unpack(t, mac[0], "tar", "-xzf", "package")), "troupe", "binary", true)
}

func TestDpkgReadsTheDeb(t *testing.T) {
	packages := packagesFor(t, "linux")
	if !reflect.DeepEqual(packages, packagesFor(t, "linux")) {
		t.Error("the same input gives other bytes")
	}
	files := os.DirFS(unpack(t, packages[1], "dpkg-deb", "--raw-extract", "package", "root"))
	expect(t, files, "root/usr/bin/troupe", "binary", true)
	expect(t, files, "root/lib/systemd/system/troupe.service", "unit", false)
	expect(t, files, "root/etc/troupe/troupe.toml", "settings", false)
	expect(t, files, "root/DEBIAN/control", "Version: "+version.Number+"\nArchitecture: arm64\n", false)
	expect(t, files, "root/DEBIAN/conffiles", "/etc/troupe/troupe.toml\n", false)
	expect(t, files, "root/DEBIAN/postinst", "adduser", true)
}
