package secrets

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"
)

// Proxies are the proxies to use. Their URLs may contain passwords.
type Proxies struct {
	List []*url.URL // fetch.proxies

	// Without a List, the environment decides.
	ByScheme map[string]*url.URL              // by the scheme of the URL to fetch
	Applies  func(*url.URL) (*url.URL, error) // returns nil for a URL that NO_PROXY exempts
}

// ReadProxies parses fetch.proxies or, if that is empty, HTTP_PROXY and the variables like it.
func ReadProxies(list []string) (Proxies, error) {
	proxies := Proxies{ByScheme: map[string]*url.URL{}}
	for i, text := range list {
		proxy, err := parseProxy(text)
		if err != nil {
			return Proxies{}, fmt.Errorf("fetch.proxies: entry %d %w", i+1, err)
		}
		proxies.List = append(proxies.List, proxy)
	}
	if len(list) > 0 {
		return proxies, nil
	}
	env := httpproxy.FromEnvironment()
	all := cmp.Or(os.Getenv("ALL_PROXY"), os.Getenv("all_proxy"))
	env.HTTPProxy, env.HTTPSProxy = cmp.Or(env.HTTPProxy, all), cmp.Or(env.HTTPSProxy, all)
	for scheme, text := range map[string]string{"http": env.HTTPProxy, "https": env.HTTPSProxy} {
		if text == "" {
			continue
		}
		proxy, err := parseProxy(text)
		if err != nil {
			return Proxies{}, fmt.Errorf("%s_PROXY or ALL_PROXY %w", strings.ToUpper(scheme), err)
		}
		proxies.ByScheme[scheme] = proxy
	}
	proxies.Applies = env.ProxyFunc()
	return proxies, nil
}

func parseProxy(text string) (*url.URL, error) {
	if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		return nil, errors.New("is no proxy URL; write it as http://user:password@host:port, with odd characters percent-encoded")
	}
	if !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, u.Scheme) {
		return nil, errors.New("has an unknown scheme; use http, https or socks5")
	}
	return u, nil
}
