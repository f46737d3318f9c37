package console

import (
	"io"
	"log/slog"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"
)

func terminal(width int) (*Console, *strings.Builder) {
	out := new(strings.Builder)
	return &Console{out: out, width: func() int { return width }}, out
}

// screen is what a terminal shows after text.
func screen(text string) string {
	return regexp.MustCompile(`[^\n]*\r\x1b\[K`).ReplaceAllString(text, "")
}

func TestLogLinesAppearAboveTheProgressLine(t *testing.T) {
	c, out := terminal(12)
	for _, step := range []struct {
		do   func()
		want string
	}{
		{func() { c.Progress("1 done") }, "1 done"},
		{func() { _, _ = io.WriteString(c, "a line\n") }, "a line\n1 done"},
		{func() { c.Progress("22 done, 333 queued") }, "a line\n22 done, 33"},
		{func() { c.Progress("日本語のページです") }, "a line\n日本語のペ"},
		{func() { c.Progress("") }, "a line\n"},
	} {
		if step.do(); screen(out.String()) != step.want {
			t.Fatalf("got %q, want %q", screen(out.String()), step.want)
		}
	}
}

func TestAFileGetsPlainLinesAndNoProgress(t *testing.T) {
	var out strings.Builder
	c := New(&out)
	c.Progress("1 done")
	slog.New(c.Handler(slog.LevelInfo)).Info("hello", "n", 1)
	if !regexp.MustCompile(`^time=\S+ level=INFO msg=hello n=1\n$`).MatchString(out.String()) {
		t.Errorf("got %q", out.String())
	}
}

func TestATerminalGetsShortLines(t *testing.T) {
	c, out := terminal(80)
	logger := slog.New(c.Handler(slog.LevelInfo))
	logger.Debug("hidden")
	logger.Info("started")
	logger.With("node", "n1").WithGroup("page").Warn("odd\x1b[2J", "title", "a\x1b]0;b")
	got := regexp.MustCompile(`\d\d:\d\d:\d\d`).ReplaceAllString(out.String(), "T")
	if want := "T started\nT warning: odd[2J  node=n1 page.title=\"a\\x1b]0;b\"\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCleaning(t *testing.T) {
	const dirty, want = "é\x1b[2J\u009b1m\u202e\r\a\x9b\tb\n", "é[2J1m\ufffd\tb\n"
	var out strings.Builder
	w := Cleaning(&out)
	if _, err := io.Copy(w, iotest.OneByteReader(strings.NewReader(dirty))); err != nil || w.Close() != nil || out.String() != want {
		t.Errorf("the writer gives %q, %v", out.String(), err)
	}
	if got := CleanLines(dirty); got != want {
		t.Errorf("CleanLines gives %q", got)
	}
	if got := Clean(dirty); got != "é[2J1m\ufffd b " {
		t.Errorf("Clean gives %q", got)
	}
}
