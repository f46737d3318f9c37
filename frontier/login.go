package frontier

import (
	"github.com/troupe-crawler/troupe/frontier/internal/login"
	"github.com/troupe-crawler/troupe/frontier/internal/logingate"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// newLoginGate returns nil if the settings have no [[login]].
func (f *Frontier) newLoginGate(o *Options) *logingate.Gate {
	if len(o.Config.Logins) == 0 {
		return nil
	}
	g := &logingate.Gate{
		Config: &o.Config, Tries: login.MaxTries, SecretDigest: o.LoginDigest,
		Scheduler: f.scheduler, Commit: f.commit, Conclude: f.results.Accept,
		WithHost: func(s *partition.State, name string, then func()) { f.residency.WithHost(s, name, then) }, // residency is made later
		SetCookies: func(l *partition.Lease, r *wire.Result) {
			f.cache.SetCookies(f.clock.Time(f.clock.Now()), l.Host.Domain, l.Entry.URL, r.SetCookies)
		},
	}
	if o.OneLoginTry {
		g.Tries = 1
	}
	return g
}

// LoginFailure says why URLs wait for a login that cannot be made, or is empty.
func (f *Frontier) LoginFailure() string { return f.logins.Failure() }
