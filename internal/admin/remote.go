package admin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/settings"
)

// Connect returns a client of the node whose status page is at address, which may be
// on another machine. It sends the token that s or the environment has, if any.
func Connect(ctx context.Context, address string, s settings.Admin) (api.Control, error) {
	c, err := clientOf(address)
	if err != nil {
		return nil, err
	}
	token, err := readToken(s.TokenFile)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", api.ErrInvalid, err)
	}
	c.token = token

	// Any web server may answer 200, and the command would then report a success.
	ctx, cancel := context.WithTimeout(ctx, findTimeout)
	defer cancel()
	text, err := c.send(ctx, http.MethodGet, "/openapi.json", nil)
	refusal, refused := errors.AsType[*remoteError](err)
	switch description, _ := parse[struct{ Info struct{ Title string } }](text, nil); {
	case description.Info.Title == "Troupe":
		return c, nil
	case err != nil && !refused:
		return nil, err
	case refused && refusal.status == http.StatusUnauthorized && token == "":
		return nil, fmt.Errorf("%s needs its admin token; put the token in %s", c.root, tokenVariable)
	case refused && refusal.status == http.StatusUnauthorized && s.TokenFile != "":
		return nil, fmt.Errorf("%s refuses the token in %s; copy that node's token to admin.token_file", c.root, s.TokenFile)
	case refused && refusal.status == http.StatusUnauthorized:
		return nil, fmt.Errorf("%s refuses the token; put that node's token in %s", c.root, tokenVariable)
	case refused && refusal.status != http.StatusNotFound:
		return nil, fmt.Errorf("%s answers: %w", c.root, err)
	}
	return nil, fmt.Errorf("%s is not a Troupe node; give --admin the address in that node's admin.listen", c.root)
}

// clientOf returns a client, without a token, of the status page that the user named with --admin.
func clientOf(address string) (*client, error) {
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	page, err := url.Parse(address)
	switch {
	case strings.Contains(address, "@"):
		return nil, fmt.Errorf("%w: --admin has a user or password; put the token in %s", api.ErrInvalid, tokenVariable)
	case err != nil || page.Hostname() == "" || page.Scheme != "http" && page.Scheme != "https":
		return nil, fmt.Errorf("%w: --admin is not the URL of a status page; write it as http://HOST:9464", api.ErrInvalid)
	}
	root := url.URL{Scheme: page.Scheme, Host: page.Host, Path: strings.TrimSuffix(strings.TrimRight(page.Path, "/"), apiRoot)}
	return newClient(root.String()), nil
}

// AskHealth returns nil if the node whose status page is at address says that it is healthy.
func AskHealth(ctx context.Context, address string) error {
	const longestReason = 1000
	c, err := clientOf(address)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, findTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.root+healthPath, nil)
	if err != nil {
		return err
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return fmt.Errorf("no node answers at %s: %w", c.root, err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, longestReason))
	if err == nil && (response.StatusCode != http.StatusOK || string(text) != healthyAnswer) {
		err = fmt.Errorf("%s is not healthy: it answers %d, %q", c.root, response.StatusCode, strings.TrimSpace(string(text)))
	}
	return err
}
