package render

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/troupe-crawler/troupe/internal/status"
)

// Progress is the live line of a run.
func Progress(s status.Status) string {
	if s.State == status.Forming {
		return strings.Join(append([]string{"forming"}, s.Notes...), ": ")
	}
	line := fmt.Sprintf("%s done, %s, %s, %s", number(s.Done), queued(s), Count(failures(s), "error"), rate(s))
	if s.State != status.Running {
		return string(s.State) + ": " + line
	}
	if why := whyStalled(s); why != "" {
		return fmt.Sprintf("%s done, %s: %s", number(s.Done), queued(s), why)
	}
	if left := timeLeft(s); left != "" {
		line += ", " + left
	}
	return line
}

// queued gives "7 queued", or "7 queued, 30 to revisit" during a revisit.
func queued(s status.Status) string {
	if left := s.LastRevisit.Left; left > 0 {
		return fmt.Sprintf("%s queued, %s to revisit", number(s.Queued), number(left))
	}
	return number(s.Queued) + " queued"
}

// whyStalled says why a crawl stands still, if that is known.
func whyStalled(s status.Status) string {
	switch {
	case s.Trouble != "" && len(s.Notes) > 0:
		return s.Notes[0]
	case s.PagesPerSecond > 0:
		return ""
	case len(s.Downloads) > 0:
		return download(s.Downloads[0])
	case len(s.Notes) > 0:
		return s.Notes[0]
	}
	for _, host := range s.Failing {
		if host.Queued > 0 && host.FailuresInARow > 0 {
			return host.Name + ": " + host.LastError
		}
	}
	return ""
}

func download(d status.Download) string {
	open := span(time.Duration(d.Seconds) * time.Second)
	if d.Bytes == 0 {
		return fmt.Sprintf("no answer after %s from %s", open, d.URL)
	}
	return fmt.Sprintf("%s received in %s from %s", size(d.Bytes), open, d.URL)
}

// Attrs is the same for a log line.
func Attrs(s status.Status) []any {
	attrs := []any{
		"state", s.State, "done", s.Done, "queued", s.Queued, "errors", failures(s),
		"pages_per_second", math.Round(s.PagesPerSecond*10) / 10, "limited_by", s.LimitedBy,
	}
	if left := s.LastRevisit.Left; left > 0 {
		attrs = append(attrs, "to_revisit", left)
	}
	if why := whyStalled(s); why != "" {
		attrs = append(attrs, "note", why)
	} else if s.SecondsLeft > 0 {
		attrs = append(attrs, "seconds_left", int64(math.Ceil(s.SecondsLeft)))
	}
	return attrs
}

func failures(s status.Status) int64 {
	return s.Outcomes.ClientError + s.Outcomes.ServerError + s.Outcomes.NoAnswer
}

func rate(s status.Status) string {
	if s.PagesPerSecond >= 10 {
		return number(int64(math.Round(s.PagesPerSecond))) + " pages/s"
	}
	return fmt.Sprintf("%.1f pages/s", s.PagesPerSecond)
}

func timeLeft(s status.Status) string {
	const century = 100 * 365 * 24 * 3600
	if !(s.SecondsLeft > 0 && s.SecondsLeft < century) {
		return ""
	}
	return "about " + span(time.Duration(math.Ceil(s.SecondsLeft))*time.Second) + " left"
}
