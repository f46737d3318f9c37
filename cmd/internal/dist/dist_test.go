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
	"testing/fstest"
	"time"

	"github.com/troupe-crawler/troupe/internal/version"
)

func packagesFor(t *testing.T, goos string) []file {
	t.Helper()
	r := &release{time: time.Unix(1e9, 0).UTC(), manual: []file{
		{name: "examples/service/troupe.service", mode: 0o644, data: []byte("unit")},
		{name: "examples/service/troupe.toml", mode: 0o644, data: []byte("settings")},
	}}
	packages, err := r.packages(build{goos, "arm64", []byte("binary"), []byte("licences")})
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
	expect(t, files, noticesName, "licences", false)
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
	expect(t, files, "root/usr/share/doc/troupe/"+noticesName, "licences", false)
}

func TestNoticesHaveEveryLicenceAboveAPackage(t *testing.T) {
	module := t.TempDir()
	if err := os.CopyFS(module, fstest.MapFS{
		"LICENSE": {Data: []byte("of the module")}, "used/NOTICE.md": {Data: []byte("of the folder")},
		"used/license.go": {Data: []byte("left out")}, "unused/LICENSE": {Data: []byte("left out")}, "bare/code.go": {},
	}); err != nil {
		t.Fatal(err)
	}
	notices, err := noticesOf([]linkedPackage{{"example.org/m", "v1.0.0", module, filepath.Join(module, "used")}})
	if err != nil || bytes.Contains(notices, []byte("left out")) {
		t.Fatalf("got %.300s, %v", notices, err)
	}
	for _, part := range []string{"example.org/m v1.0.0: used/NOTICE.md", "of the module", "of the folder", "The PDFium Authors", "Public Suffix List"} {
		if !bytes.Contains(notices, []byte(part)) {
			t.Errorf("%q is missing", part)
		}
	}
	bare := filepath.Join(module, "bare")
	if _, err := noticesOf([]linkedPackage{{"example.org/bare", "v1.0.0", bare, bare}}); err == nil {
		t.Error("a module without a licence is accepted")
	}
}
