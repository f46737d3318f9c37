package secure

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const secret = "0123456789abcdef0123456789abcdef"

func readFrom(t *testing.T, content string) (Keys, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return ReadKeys(path)
}

func TestASecretIsTheSameHoweverItWasSaved(t *testing.T) {
	want, err := Derive([]byte(secret))
	if err != nil {
		t.Fatal(err)
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(secret + "\r\n")
	for _, content := range []string{secret, secret + "\n", "\ufeff" + secret + "\r\n", " \t" + secret + " \n\n", wide} {
		if got, err := readFrom(t, content); err != nil || !bytes.Equal(got.Packets, want.Packets) {
			t.Errorf("%q gives other keys, or %v", content, err)
		}
	}
	if other, _ := readFrom(t, secret+"0"); bytes.Equal(other.Packets, want.Packets) {
		t.Error("another secret gives the same keys")
	}
}

func TestAnUnfitSecretIsRefusedWithTheRemedy(t *testing.T) {
	_, unset := ReadKeys("")
	_, missing := ReadKeys(filepath.Join(t.TempDir(), "none"))
	_, short := readFrom(t, secret[1:]+"\n\n")
	_, long := readFrom(t, strings.Repeat(secret, 1000))
	for cause, err := range map[string]error{"not set": unset, "none": missing, "31 characters": short, "too large": long} {
		if err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), "troupe secret") {
			t.Errorf("%s: got %v", cause, err)
		}
	}
}
