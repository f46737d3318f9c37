package config

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/troupe-crawler/troupe/internal/settings"
)

func TestATimeoutThatIsSetHoldsEvenAtItsDefault(t *testing.T) {
	for text, want := range map[string]Size{
		settings.Template():                            50_000,
		`fetch.timeout = "5m"`:                         0,
		`fetch.timeout = "1m"`:                         0,
		`fetch = { timeout = "5m", min_rate = "1kB" }`: 1000,
	} {
		path := filepath.Join(t.TempDir(), "troupe.toml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if c, err := Read(path); err != nil || settings.MinRate(c.Fetch) != want {
			t.Errorf("%.50s: got %d and %v, want %d", text, settings.MinRate(c.Fetch), err, want)
		}
	}
	c := Default()
	if err := Set(&c, "fetch.timeout", "5m"); err != nil || settings.MinRate(c.Fetch) != 0 {
		t.Errorf("with --set: got %d and %v", settings.MinRate(c.Fetch), err)
	}
}
