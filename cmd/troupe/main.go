// Troupe is a web crawler that loses nothing and is never rude.
// Run `troupe help` for its commands.
package main

import (
	"github.com/troupe-crawler/troupe/actors"
	"github.com/troupe-crawler/troupe/cmd/cli"
)

func main() { cli.Main(actors.Options{}) }
