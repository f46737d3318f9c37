package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/troupe-crawler/troupe/actors/config"
	"github.com/troupe-crawler/troupe/internal/seeds"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
)

const (
	passwordVariable = "TROUPE_PASSWORD"
	// maxSeedHosts bounds the [[host]] tables that flags make, because each new host is compared with all tables.
	maxSeedHosts = 1000
)

// hostFlags are the flags that set keys of a [[host]] table for the seeds' hosts.
type hostFlags struct {
	flags        *pflag.FlagSet
	ignoreRobots bool
	headers      []string
	user         string
	concurrency  int
}

func newHostFlags(f *pflag.FlagSet) *hostFlags {
	h := &hostFlags{flags: f}
	f.BoolVar(&h.ignoreRobots, "ignore-robots", false, "seeds' hosts: do not obey robots.txt; for your own sites only")
	f.StringArrayVar(&h.headers, "header", nil, "seeds' hosts: send this `HEADER`, written as \"Name: value\"; can be repeated")
	f.StringVar(&h.user, "user", "", "seeds' hosts: use basic authentication as `NAME`, with the password in "+passwordVariable)
	f.IntVar(&h.concurrency, "concurrency", 0, "seeds' hosts: send each host up to `N` requests at a time")
	return h
}

// hostEdit is what one flag does to a table.
type hostEdit struct {
	flag  string
	apply func(*config.Host)
}

// edits returns an edit for each flag that was given, or the first mistake in them.
func (h *hostFlags) edits() ([]hostEdit, error) {
	var edits []hostEdit
	add := func(flag string, apply func(*config.Host)) {
		if h.flags.Changed(flag) {
			edits = append(edits, hostEdit{"--" + flag, apply})
		}
	}
	add("ignore-robots", func(t *config.Host) { t.IgnoreRobots = h.ignoreRobots })
	add("concurrency", func(t *config.Host) { t.Concurrency = h.concurrency })
	if strings.Contains(h.user, ":") {
		return nil, usagef("--user has a colon; give only the name, and put the password in %s", passwordVariable)
	}
	add("user", func(t *config.Host) {
		t.Username, t.Password, t.Token = h.user, "", ""
		if h.user != "" {
			t.Password = "env:" + passwordVariable
		}
	})
	for _, header := range h.headers {
		name, value, found := strings.Cut(header, ":")
		if !found { // the text is not shown, because it may be a secret
			return nil, usagef(`--header has no colon; write it as "Name: value"`)
		}
		add("header", func(t *config.Host) { setHeader(t, strings.TrimSpace(name), strings.TrimSpace(value)) })
	}
	for _, edit := range edits {
		if err := edit.check(); err != nil {
			return nil, err
		}
	}
	return edits, nil
}

// check applies the edit to an empty table, so that a mistake is reported with its flag.
func (e hostEdit) check() error {
	c := config.Default()
	c.Hosts = []config.Host{{Match: "example.org"}}
	e.apply(&c.Hosts[0])
	err := config.Check(c)
	if problem, ok := errors.AsType[*config.Error](err); ok {
		problem.File, problem.Key = e.flag, strings.TrimPrefix(problem.Key, "host[1].")
	}
	return err
}

// setHeader replaces any header of that name. It copies the maps, which other tables may share.
func setHeader(t *config.Host, name, value string) {
	headers := map[string]string{}
	maps.Copy(headers, t.Headers)
	maps.DeleteFunc(headers, func(other, _ string) bool { return strings.EqualFold(other, name) })
	headers[name] = value
	t.Headers, t.SecretHeaders = headers, maps.Clone(t.SecretHeaders)
	maps.DeleteFunc(t.SecretHeaders, func(other string, _ config.Secret) bool { return strings.EqualFold(other, name) })
}

// editSeedHosts gives each host of c's seeds, and of moreSeeds, tables of its own with the edits applied.
func editSeedHosts(c *config.Config, moreSeeds []string, edits []hostEdit) error {
	if len(edits) == 0 {
		return nil
	}
	names, err := seedHosts(c.Crawl.SeedsFile, slices.Concat(c.Crawl.Seeds, moreSeeds))
	if err != nil {
		return usagef("%s applies to the seeds' hosts, but %w", edits[0].flag, err)
	}
	var own []config.Host
	for _, name := range names {
		own = append(own, tablesFor(c.Hosts, name)...)
	}
	for i := range own {
		for _, edit := range edits {
			edit.apply(&own[i])
		}
	}
	others := slices.DeleteFunc(slices.Clone(c.Hosts), func(t config.Host) bool {
		return slices.ContainsFunc(own, func(o config.Host) bool { return o.Match == t.Match })
	})
	c.Hosts = append(own, others...)
	return nil
}

// tablesFor returns copies of the tables that apply to a host, each narrowed to that
// host. Only the first table that matches applies, so without the copies a flag would
// hide the file's settings. A table with a port leaves the other ports to later tables.
func tablesFor(tables []config.Host, name string) (copies []config.Host) {
	for _, t := range tables {
		if settings.ForHost([]config.Host{t}, name) < 0 {
			continue
		}
		_, port, err := net.SplitHostPort(t.Match)
		if err != nil {
			t.Match = name
			return append(copies, t)
		}
		t.Match = name + ":" + port
		if !slices.ContainsFunc(copies, func(earlier config.Host) bool { return earlier.Match == t.Match }) {
			copies = append(copies, t)
		}
	}
	return append(copies, config.Host{Match: name})
}

// seedHosts returns the hosts of the seeds, sorted. Its errors continue a sentence.
func seedHosts(file string, typed []string) ([]string, error) {
	if file == "-" {
		return nil, errors.New("the seeds come from standard input; save them in a file, and name it with --seeds-file")
	}
	names := map[string]bool{}
	add := func(seed string) {
		if url, err := urls.ParseTyped(seed); err == nil && len(names) <= maxSeedHosts { // the run reports bad seeds
			names[urls.Split(url).Host] = true
		}
	}
	for _, seed := range typed {
		add(seed)
	}
	err := seeds.Open(file, nil, func(r io.Reader, name string) error {
		return seeds.ReadSome(r, name, add, func(seeds.Problem) {})
	})
	switch {
	case err != nil:
		return nil, fmt.Errorf("crawl.seeds_file cannot be read: %w", err)
	case len(names) == 0:
		return nil, errors.New("no seed is given; give the seed's URL too")
	case len(names) > maxSeedHosts:
		return nil, fmt.Errorf("they are more than %d; use a [[host]] table with a pattern in match", maxSeedHosts)
	}
	return slices.Sorted(maps.Keys(names)), nil
}
