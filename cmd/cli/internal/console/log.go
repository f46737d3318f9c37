package console

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"sync"
	"time"
)

// Handler returns a handler of text lines: short ones for a person at a terminal,
// and else slog's own, which log collectors parse.
func (c *Console) Handler(level slog.Level) slog.Handler {
	options := &slog.HandlerOptions{Level: level}
	if !c.IsTerminal() {
		return slog.NewTextHandler(c, options)
	}
	options.ReplaceAttr = func(groups []string, attr slog.Attr) slog.Attr {
		if len(groups) == 0 && (attr.Key == slog.LevelKey || attr.Key == slog.MessageKey) {
			return slog.Attr{}
		}
		return attr
	}
	line := &shortLine{console: c}
	return shortHandler{slog.NewTextHandler(&line.attrs, options), line}
}

// shortHandler writes time, level and message itself, and leaves the attributes to slog.
type shortHandler struct {
	slog.Handler
	line *shortLine
}

type shortLine struct {
	console *Console
	mu      sync.Mutex
	attrs   bytes.Buffer
}

func (h shortHandler) Handle(ctx context.Context, record slog.Record) error {
	text := record.Time.Format(time.TimeOnly) + " "
	switch {
	case record.Level >= slog.LevelError:
		text += "error: "
	case record.Level >= slog.LevelWarn:
		text += "warning: "
	}
	record.Time = time.Time{} // which slog leaves out
	h.line.mu.Lock()
	defer h.line.mu.Unlock()
	h.line.attrs.Reset()
	if err := h.Handler.Handle(ctx, record); err != nil {
		return err
	}
	text = strings.TrimSpace(Clean(text + record.Message + "  " + h.line.attrs.String()))
	_, err := h.line.console.Write([]byte(text + "\n"))
	return err
}

func (h shortHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return shortHandler{h.Handler.WithAttrs(attrs), h.line}
}

func (h shortHandler) WithGroup(name string) slog.Handler {
	return shortHandler{h.Handler.WithGroup(name), h.line}
}
