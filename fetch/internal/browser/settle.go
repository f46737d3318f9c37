package browser

import (
	"context"
	"time"
)

const (
	quietTime    = 50 * time.Millisecond  // without a request or a change of the DOM, after which a page has settled
	restlessTime = time.Second            // the longest wait for a DOM that never stops changing
	shortTimer   = 250 * time.Millisecond // every page waits for timers up to this long
	longTimer    = 2 * time.Second        // and for these, if scrolling or clicking seems to bring nothing

	enoughText = 200                    // a page with fewer characters waits for all its timers,
	emptyTime  = 10 * time.Second       // for at most this long
	anyText    = 20                     // a page with fewer characters may be waiting for a worker or a database,
	blankTime  = 500 * time.Millisecond // so it gets at least this long

	maxFailingRounds  = 3 // in a row, in which a page's requests were all turned away
	maxFruitlessClick = 3 // in a row
)

// quietOptions is the argument of quiet in helper.js. Its times are in milliseconds.
type quietOptions struct {
	Time       int64 `json:"time"`
	Limit      int64 `json:"limit"`
	TimerDelay int64 `json:"timerDelay"`
	EnoughText int   `json:"enoughText"`
	Steps      Steps `json:"steps"`
}

// pageState is what quiet in helper.js returns.
type pageState struct {
	Ready     bool `json:"ready"` // loaded, and wait_for matches
	Text      int  `json:"text"`  // characters, counted up to enoughText
	HasTimers bool `json:"hasTimers"`
	Size      int  `json:"size"` // grows when more content comes; 0 without scroll and click
}

// mayStillFill reports whether a page that has been open for age is empty, and should be given more time.
func (s pageState) mayStillFill(age, timeout time.Duration) bool {
	return s.Text < enoughText && s.HasTimers && age < min(emptyTime, timeout*4/5) || s.Text < anyText && age < min(blankTime, timeout/2)
}

// settle returns after a round in which the page was quiet and made no request.
// It waits for the page's timers of up to timerDelay.
func (v *visit) settle(ctx context.Context, timerDelay time.Duration) (state pageState, err error) {
	options := quietOptions{
		Time: quietTime.Milliseconds(), Limit: (restlessTime + timerDelay).Milliseconds(), TimerDelay: timerDelay.Milliseconds(),
		EnoughText: enoughText, Steps: v.page.Steps,
	}
	for failingRounds := 0; ; {
		before, err := v.traffic.awaitIdle(ctx)
		if err != nil {
			return state, err
		}
		if err := v.tab.ask(ctx, "quiet", options, &state); isReload(err) {
			continue
		} else if err != nil {
			return state, err
		}
		after := v.traffic.activity()
		switch {
		case after.answered != before.answered:
			failingRounds = 0
		case after.started != before.started && failingRounds < maxFailingRounds:
			failingRounds++
		case state.Ready && (v.page.Steps.WaitFor != "" || !state.mayStillFill(v.traffic.ownTime(), v.cfg.Render.Timeout)):
			return state, nil
		}
	}
}

// askForMore scrolls and clicks for as long as the page grows beyond size.
func (v *visit) askForMore(ctx context.Context, size int) error {
	for fruitless := 0; fruitless < maxFruitlessClick; {
		v.traffic.beginInteraction()
		var clicked bool
		if err := v.tab.ask(ctx, "more", v.page.Steps, &clicked); err != nil {
			return err
		}
		state, err := v.settle(ctx, shortTimer)
		if err == nil && state.HasTimers { // what has come may only be a spinner
			state, err = v.settle(ctx, longTimer)
		}
		switch {
		case err != nil:
			return err
		case state.Size > size:
			size, fruitless = state.Size, 0
		case clicked:
			fruitless++
		default:
			return nil
		}
	}
	return nil
}

// stopwatch measures a page's own time. It stands still while the page waits for subrequests,
// and then adds the time that a server took, so that only the wait for a host's turn is left out.
type stopwatch struct {
	spent   time.Duration // up to mark
	mark    time.Time
	waiting int
}

func (s *stopwatch) read(now time.Time) time.Duration {
	if s.waiting > 0 {
		return s.spent
	}
	return s.spent + now.Sub(s.mark)
}

func (s *stopwatch) beginWait(now time.Time) {
	if s.waiting == 0 {
		s.spent, s.mark = s.read(now), now
	}
	s.waiting++
}

// endWait ends a wait, of which the server took the last part. Requests that overlap count once.
func (s *stopwatch) endWait(now time.Time, serverTime time.Duration) {
	s.spent, s.mark = s.spent+min(serverTime, now.Sub(s.mark)), now
	s.waiting--
}
