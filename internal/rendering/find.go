package rendering

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/troupe-crawler/troupe/internal/settings"
)

// Check fails if the settings need a browser on this node, and there is none.
// A node of a cluster can do without, since other nodes may render for it.
func Check(cfg settings.Config) error {
	if !settings.Renders(cfg.Render) || cfg.Cluster.Listen != "" {
		return nil
	}
	_, err := FindBrowser(cfg.Render.Browser)
	return err
}

// FindBrowser returns the path of the program that render.browser names. If that is "", it
// returns the first of the usual ones that is installed.
func FindBrowser(configured string) (string, error) {
	candidates, install := usualPrograms()
	if configured != "" {
		candidates = []string{configured}
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	if configured != "" {
		return "", fmt.Errorf("render.browser is %q, which is not a program; give the path of Chromium or Chrome, or install one with `%s` and remove the key",
			configured, install)
	}
	return "", fmt.Errorf("rendering needs a browser, and none was found; install it with `%s`, or give the path of Chromium or Chrome in render.browser", install)
}

// usualPrograms lists the fastest program first, and gives a command that installs one of them.
func usualPrograms() (programs []string, install string) {
	programs = []string{"chromium-headless-shell", "chrome-headless-shell", "chromium", "chromium-browser", "google-chrome", "google-chrome-stable"}
	switch runtime.GOOS {
	case "darwin":
		return append(programs, "/Applications/Chromium.app/Contents/MacOS/Chromium", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"),
			"brew install --cask google-chrome"
	case "windows":
		for _, variable := range []string{"ProgramFiles", "ProgramFiles(x86)", "LocalAppData"} {
			if dir := os.Getenv(variable); dir != "" {
				programs = append(programs, filepath.Join(dir, `Chromium\Application\chrome.exe`), filepath.Join(dir, `Google\Chrome\Application\chrome.exe`))
			}
		}
		return programs, "winget install Google.Chrome"
	}
	return programs, "sudo apt install chromium-headless-shell"
}
