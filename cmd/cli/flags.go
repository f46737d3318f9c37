package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/troupe-crawler/troupe/actors/config"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/units"
)

// settingFlags merges a command's settings. Flags override the environment, which
// overrides the config file, which overrides the defaults.
type settingFlags struct {
	command   *cobra.Command
	file      string
	overrides []override
	sets      []string   // each --set
	hosts     *hostFlags // nil if the command has none
	admin     string     // --admin, of a command that asks or steers

	last    *lastRun // with --continue
	workDir string   // of an earlier run's flags; "" for this command's own
}

// override ties a flag to a key.
type override struct {
	flag, key string
	variable  string // in the environment, if any
	apply     func(*config.Config)
}

// bind defines a flag that replaces the key which field points to.
func bind[T any](s *settingFlags, define func(*T, string, T, string), flag, key, usage string, field func(*config.Config) *T) {
	defaults, value := config.Default(), new(T)
	define(value, flag, *field(&defaults), usage)
	s.overrides = append(s.overrides, override{flag: flag, key: key, apply: func(c *config.Config) { *field(c) = *value }})
}

// orVariable lets an environment variable set the flag that was bound last.
func (s *settingFlags) orVariable(name string) {
	last := &s.overrides[len(s.overrides)-1]
	last.variable = name
	s.command.Flags().Lookup(last.flag).Usage += " (or " + name + ")"
}

// fileFlag gives a command -c.
func fileFlag(command *cobra.Command) *settingFlags {
	s := &settingFlags{command: command}
	command.Flags().StringVarP(&s.file, "config", "c", "", "the TOML `FILE` with the settings")
	_ = command.MarkFlagFilename("config", "toml") // fails only for a flag that does not exist
	return s
}

// crawlFlags gives a command -c and --dir, which say which crawl is meant.
func crawlFlags(command *cobra.Command) *settingFlags {
	s := fileFlag(command)
	bind(s, command.Flags().StringVar, "dir", "crawl.dir", "the crawl's `FOLDER`, which holds state/ and output/",
		func(c *config.Config) *string { return &c.Crawl.Dir })
	_ = command.MarkFlagDirname("dir")
	return s
}

// pageFlags adds the flags that say how a page is fetched, read and followed.
func (s *settingFlags) pageFlags() *settingFlags {
	f := s.command.Flags()
	f.SortFlags = false
	bind(s, f.StringVar, "scope", "crawl.scope", "how far from a seed to follow links: a `SCOPE` of prefix, host, domain or any",
		func(c *config.Config) *string { return (*string)(&c.Crawl.Scope) })
	completeWith(s.command, "scope", "prefix", "host", "domain", "any")
	bind(s, f.StringArrayVar, "include", "crawl.include", "follow only links that match this `REGEXP`; can be repeated",
		func(c *config.Config) *[]string { return &c.Crawl.Include })
	bind(s, f.StringArrayVar, "exclude", "crawl.exclude", "do not follow links that match this `REGEXP`; can be repeated",
		func(c *config.Config) *[]string { return &c.Crawl.Exclude })
	bind(s, f.BoolVar, "text", "extract.text", "add each page's text to the output",
		func(c *config.Config) *bool { return &c.Extract.Text })
	bind(s, f.BoolVar, "markdown", "extract.markdown", "add each page as Markdown to the output",
		func(c *config.Config) *bool { return &c.Extract.Markdown })
	bind(s, f.StringVar, "content", "extract.content", "take text and Markdown from the elements that match this CSS `SELECTOR`",
		func(c *config.Config) *string { return &c.Extract.Content })
	bind(s, f.StringVar, "remove", "extract.remove", "leave the elements that match this CSS `SELECTOR` out of text and Markdown",
		func(c *config.Config) *string { return &c.Extract.Remove })
	s.renderFlag()
	bind(s, f.BoolVar, "requisites", "crawl.requisites", "also fetch images, scripts and style sheets",
		func(c *config.Config) *bool { return &c.Crawl.Requisites })
	bind(s, f.BoolVar, "check-links", "crawl.check_links", "check the status of links that leave the scope",
		func(c *config.Config) *bool { return &c.Crawl.CheckLinks })
	bind(s, f.BoolVar, "allow-private", "fetch.allow_private", "allow any URL to have a private or loopback address",
		func(c *config.Config) *bool { return &c.Fetch.AllowPrivate })
	bind(s, f.StringVar, "user-agent", "fetch.user_agent", "the User-Agent `TEXT`; its first word is the crawler's name in robots.txt",
		func(c *config.Config) *string { return &c.Fetch.UserAgent })
	bind(s, f.StringVar, "cookies", "fetch.cookies_file", "a cookies.txt `FILE` with the cookies to start with",
		func(c *config.Config) *string { return &c.Fetch.CookiesFile })
	s.hosts = newHostFlags(f)
	return s.setFlag()
}

// renderFlag adds --render. It leaves a file's mode "always" as it is.
func (s *settingFlags) renderFlag() {
	on := s.command.Flags().Bool("render", false, "run the pages that need it in a browser, so that their scripts fill them")
	s.overrides = append(s.overrides, override{flag: "render", key: "render.mode", apply: func(c *config.Config) {
		if !*on {
			c.Render.Mode, c.Render.Rules = config.RenderOff, nil
		} else if c.Render.Mode != config.RenderAlways {
			c.Render.Mode = config.RenderAuto
		}
	}})
}

// setFlag adds --set.
func (s *settingFlags) setFlag() *settingFlags {
	s.command.Flags().StringArrayVar(&s.sets, "set", nil, "set any key of the config file, as `KEY=VALUE`; can be repeated")
	return s
}

// runFlags adds the flags of a whole run.
func (s *settingFlags) runFlags() *settingFlags {
	f := s.command.Flags()
	bind(s, f.StringVar, "seeds-file", "crawl.seeds_file", "a text or CSV `FILE` of seeds; - is standard input",
		func(c *config.Config) *string { return &c.Crawl.SeedsFile })
	bind(s, durationVar(s.command), "delay", "politeness.delay", "the shortest `WAIT` between requests to one host",
		func(c *config.Config) *time.Duration { return &c.Politeness.Delay })
	bind(s, f.Int64Var, "max-pages", "crawl.max_pages", "stop after `N` pages; raise it to continue",
		func(c *config.Config) *int64 { return &c.Crawl.MaxPages })
	bind(s, f.IntVar, "max-depth", "crawl.max_depth", "follow at most `N` links in a row from a seed",
		func(c *config.Config) *int { return &c.Crawl.MaxDepth })
	bind(s, durationVar(s.command), "max-duration", "crawl.max_duration", "stop this run after a `TIME` such as 30m",
		func(c *config.Config) *time.Duration { return &c.Crawl.MaxDuration })
	s.pageFlags()
	bind(s, func(formats *[]config.Format, name string, value []config.Format, usage string) {
		*formats = value
		f.Var(&formatsValue{formats: formats}, name, usage)
	}, "format", "output.formats", "the `FORMATS` to write", func(c *config.Config) *[]config.Format { return &c.Output.Formats })
	completeWith(s.command, "format", "jsonl", "warc", "jsonl,warc")
	bind(s, f.BoolVar, "daemon", "crawl.daemon", "keep running when nothing is queued, and wait for troupe add",
		func(c *config.Config) *bool { return &c.Crawl.Daemon })
	bind(s, f.StringVar, "admin", "admin.listen", "the `ADDRESS` of the status page, API and metrics; \"\" turns them off",
		func(c *config.Config) *string {
			settings.LetMove(&c.Admin, false)
			return &c.Admin.Listen
		})
	bind(s, f.StringVar, "log-format", "log.format", "the log's `FORMAT`: text or json",
		func(c *config.Config) *string { return (*string)(&c.Log.Format) })
	completeWith(s.command, "log-format", "text", "json")
	bind(s, f.StringVar, "log-level", "log.level", "the lowest `LEVEL` to log: debug, info, warn or error",
		func(c *config.Config) *string { return (*string)(&c.Log.Level) })
	completeWith(s.command, "log-level", "debug", "info", "warn", "error")
	return s.clusterFlags()
}

// clusterFlags adds what differs from node to node, so that one file serves them all.
func (s *settingFlags) clusterFlags() *settingFlags {
	f := s.command.Flags()
	bind(s, f.StringVar, "name", "cluster.name", "cluster: this node's `NAME`",
		func(c *config.Config) *string { return &c.Cluster.Name })
	s.orVariable("TROUPE_NAME")
	bind(s, f.StringVar, "listen", "cluster.listen", "cluster: the `ADDRESS` to listen on; the next two ports are used too",
		func(c *config.Config) *string { return &c.Cluster.Listen })
	s.orVariable("TROUPE_LISTEN")
	bind(s, f.StringVar, "advertise", "cluster.advertise", "cluster: the `ADDRESS` at which other nodes reach this node",
		func(c *config.Config) *string { return &c.Cluster.Advertise })
	s.orVariable("TROUPE_ADVERTISE")
	bind(s, f.StringSliceVar, "join", "cluster.join", "cluster: other nodes' `ADDRESSES`, separated by commas",
		func(c *config.Config) *[]string { return &c.Cluster.Join })
	s.orVariable("TROUPE_JOIN")
	bind(s, f.StringVar, "secret-file", "cluster.secret_file", "cluster: the `FILE` with the secret that all nodes share",
		func(c *config.Config) *string { return &c.Cluster.SecretFile })
	bind(s, f.BoolVar, "worker-only", "cluster.worker_only", "cluster: only fetch and parse for other nodes; keep no state",
		func(c *config.Config) *bool { return &c.Cluster.WorkerOnly })
	return s
}

func completeWith(command *cobra.Command, flag string, values ...string) {
	_ = command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

// durationVar defines flags that read durations as the file does.
func durationVar(command *cobra.Command) func(*time.Duration, string, time.Duration, string) {
	return func(d *time.Duration, name string, value time.Duration, usage string) {
		*d = value
		command.Flags().Var((*durationValue)(d), name, usage)
	}
}

type durationValue time.Duration

func (d *durationValue) Type() string { return "duration" }

func (d *durationValue) String() string {
	if *d == 0 {
		return "0" // which the help leaves out
	}
	return units.Duration(time.Duration(*d))
}

func (d *durationValue) Set(text string) error {
	value, err := units.ParseDuration(text)
	*d = durationValue(value)
	return err
}

// formatsValue is a list with commas whose first use replaces the default.
type formatsValue struct {
	formats *[]config.Format
	given   bool
}

func (v *formatsValue) Type() string { return "formats" }

func (v *formatsValue) String() string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(*v.formats), "[]"), " ", ",")
}

func (v *formatsValue) Set(text string) error {
	if !v.given {
		*v.formats, v.given = nil, true
	}
	for name := range strings.SplitSeq(text, ",") {
		*v.formats = append(*v.formats, config.Format(strings.TrimSpace(name)))
	}
	return nil
}
