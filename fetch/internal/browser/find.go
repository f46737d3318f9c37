package browser

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/pbnjay/memory"
)

// ErrMissing says that there is no browser to start.
var ErrMissing = errors.New("no browser was found")

// Find returns the path of the program that render.browser names. If that is "", it
// returns the first of the usual ones that is installed.
func Find(configured string) (string, error) {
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
		return "", fmt.Errorf("%w: render.browser is %q, which is not a program; give the path of Chromium or Chrome, or install one with `%s` and remove the key",
			ErrMissing, configured, install)
	}
	return "", fmt.Errorf("%w, and rendering needs one; install it with `%s`, or give the path of Chromium or Chrome in render.browser", ErrMissing, install)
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

// defaultTabs gives two tabs to each core, since a tab waits for about half of its time,
// and one to each 500 MB of the machine's memory.
func defaultTabs() int {
	tabs := min(2*runtime.GOMAXPROCS(0), 32)
	if total := memory.TotalMemory(); total > 0 {
		tabs = min(tabs, int(total/500e6))
	}
	return max(tabs, 1)
}
