package scan

// skipBlocks returns how far b can be skipped without passing a "<" that one of t's
// prefixes follows. Calling IndexByte for each "<" would take a third of a page's time.
//
//go:noescape
func skipBlocks(b []byte, t *tagPrefixes) int
