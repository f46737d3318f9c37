package config

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/troupe-crawler/troupe/internal/settings"
)

func (k *checker) admin(a settings.Admin) {
	if a.Listen == "" {
		return
	}
	host := k.address("admin.listen", a.Listen, 0, 65535, "127.0.0.1:9464")
	address, _ := netip.ParseAddr(host)
	loopback := address.IsLoopback() || strings.EqualFold(host, "localhost")
	if !loopback && a.TokenFile == "" && os.Getenv("TROUPE_ADMIN_TOKEN") == "" {
		k.fail("admin.listen", is(a.Listen)+", which other machines can reach",
			"listen on 127.0.0.1, or set admin.token_file or TROUPE_ADMIN_TOKEN (`troupe secret` makes a token)")
	}
}

func (k *checker) cluster(c settings.Cluster) {
	if isUnused(c) {
		return
	}
	settings.FitPermit(&c)
	if c.Listen == "" {
		k.fail("cluster.listen", "is missing, while other keys of [cluster] are set",
			`give an address such as "0.0.0.0:7946" in the file, by --listen or in TROUPE_LISTEN`)
	}
	// The two ports after the gossip port must exist too.
	const lastPort, example = 65533, "10.0.0.1:7946"
	k.address("cluster.listen", c.Listen, 1, lastPort, example)
	reachable := func(key, address string) {
		host := k.address(key, address, 1, lastPort, example)
		if ip, _ := netip.ParseAddr(host); host == "" || ip.IsUnspecified() {
			k.fail(key, is(address), fmt.Sprintf("use an address that other nodes can connect to, such as %q", example))
		}
	}
	if c.Advertise != "" {
		reachable("cluster.advertise", c.Advertise)
	}
	for i, address := range c.Join {
		reachable(indexed("cluster.join", i), address)
	}
	if c.SecretFile == "" {
		k.fail("cluster.secret_file", "is missing", "make a file with `troupe secret FILE`, and give every node a copy")
	}
	if !regexp.MustCompile(`^[\pL\pN._-]{0,63}$`).MatchString(c.Name) {
		k.fail("cluster.name", is(c.Name), "use up to 63 letters, digits, dots, dashes and underscores")
	}
	k.between("cluster.size", c.Size, 1, 256)
	if c.Backups < 0 || c.Backups >= c.Size {
		k.fail("cluster.backups", is(c.Backups), fmt.Sprintf("use 0 to %d, so that cluster.size (%d) leaves a runner", c.Size-1, c.Size))
	}
	if c.WorkerOnly && len(c.Join) == 0 {
		k.fail("cluster.join", "is empty on a worker_only node", "give the address of at least one runner")
	}
	if c.Heartbeat < 10*time.Millisecond {
		k.fail("cluster.heartbeat", is(c.Heartbeat), `use "10ms" or more`)
	}
	if c.Permit/settings.HeartbeatsPerPermit < c.Heartbeat {
		k.fail("cluster.permit", is(c.Permit), "use at least three times cluster.heartbeat, which "+is(c.Heartbeat))
	}
}

// isUnused reports that c has only zeros or defaults. A file may spell those out, and the first release had other times.
func isUnused(c settings.Cluster) bool {
	if len(c.Join) == 0 {
		c.Join = nil
	}
	if reflect.ValueOf(c).IsZero() {
		return true
	}
	defaults := Default().Cluster
	if c.Heartbeat == 500*time.Millisecond {
		c.Heartbeat = defaults.Heartbeat
	}
	if c.Permit == 3*time.Second {
		c.Permit = defaults.Permit
	}
	settings.ChoosePermit(&c)
	settings.ChoosePermit(&defaults)
	return reflect.DeepEqual(c, defaults)
}

// address checks a host:port and returns its host.
func (k *checker) address(key, address string, firstPort, lastPort int, example string) string {
	host, portText, err := net.SplitHostPort(address)
	port, portErr := strconv.Atoi(portText)
	switch {
	case err != nil || portErr != nil || strings.ContainsAny(host, "/ ,"):
		k.fail(key, is(address), fmt.Sprintf("use a host and a port, such as %q", example))
	case port < firstPort || port > lastPort:
		k.fail(key, is(address), fmt.Sprintf("use a port from 1 to %d", lastPort))
	}
	return host
}
