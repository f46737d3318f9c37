// Package console shares standard error between a log and one live progress line,
// and removes terminal control characters from text. It knows nothing about crawls.
package console

import (
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"
)

const eraseLine = "\r\x1b[K"

// Console is a writer that is safe for concurrent use. On a terminal, what is
// written appears above the progress line; each write should end a line.
type Console struct {
	out   io.Writer
	width func() int // nil unless out is a terminal

	mu       sync.Mutex
	progress string
}

// New returns a Console that writes to out.
func New(out io.Writer) *Console {
	c := &Console{out: out}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" && enableEscapes(file) {
		c.width = func() int {
			if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 1 {
				return width
			}
			return 80
		}
	}
	return c
}

// IsTerminal reports whether a progress line would show.
func (c *Console) IsTerminal() bool { return c.width != nil }

func (c *Console) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.progress == "" {
		return c.out.Write(p)
	}
	if _, err := io.WriteString(c.out, eraseLine+string(p)+c.progress); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Progress replaces the progress line; "" removes it.
func (c *Console) Progress(line string) {
	if !c.IsTerminal() {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.progress = fit(Clean(line), c.width()-1)
	_, _ = io.WriteString(c.out, eraseLine+c.progress)
}

// Abandon removes the progress line as the process exits, unless a write is under way.
func (c *Console) Abandon() {
	if c.IsTerminal() && c.mu.TryLock() {
		_, _ = io.WriteString(c.out, eraseLine)
	}
}

// fit cuts a line so that it cannot wrap, since only its last row could then be
// erased. It allows two cells for any character that may be wide.
func fit(line string, cells int) string {
	for i, r := range line {
		cells--
		if r >= 0x1100 {
			cells--
		}
		if cells < 0 {
			return strings.TrimRight(line[:i], " ")
		}
	}
	return line
}
