package explain

import (
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
)

func TestPagesThatMissedABrowserGetOneNote(t *testing.T) {
	for _, c := range []struct {
		mode                      settings.RenderMode
		missed, rendered, repeats int64
		want                      string
	}{
		{settings.RenderOff, 1, 0, 0, "--render --fresh"},
		{settings.RenderAuto, 1, 0, 0, "--revisit renders such pages"},
		{settings.RenderOff, 0, 1, 1, "--render --revisit"},
		{settings.RenderAuto, 0, 1, 0, "one page was rendered"},
		{settings.RenderAuto, 0, 0, 0, `render.mode = "always"`},
	} {
		cfg, s := settings.Default(), status.Status{State: status.Finished}
		cfg.Render.Mode = c.mode
		s.Done, s.Outcomes.Success, s.RepeatVisits = 1+c.repeats, 1+c.repeats, c.repeats
		s.NoText, s.Rendering.Missed, s.Rendering.Pages = c.missed, c.missed, c.rendered
		if notes := Notes(&s, cfg); len(notes) != 1 || !strings.Contains(notes[0], c.want) {
			t.Errorf("%+v: got %q", c, notes)
		}
	}
}
