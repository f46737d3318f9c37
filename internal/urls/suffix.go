package urls

import (
	_ "embed"
	"strings"
	"sync"
)

// suffixList is a frozen copy of the Public Suffix List. A host's partition follows from
// it, so a newer list would move domains away from their stored queues, and nodes of two
// builds would disagree on who owns a host. Cookies are checked against the current list too.
//
//go:embed suffixes.txt
var suffixList string

// suffixRule says what the list has for one name. A name that is only the end of longer rules has none of the bits.
type suffixRule uint8

const (
	isSuffix    suffixRule = 1 << iota // "name"
	hasWildcard                        // "*.name"
	isException                        // "!name"
)

var suffixRules = sync.OnceValue(func() map[string]suffixRule {
	rules := make(map[string]suffixRule, strings.Count(suffixList, "\n"))
	for line := range strings.Lines(suffixList) {
		name, rule := strings.TrimSpace(line), isSuffix
		switch {
		case strings.HasPrefix(name, "//"):
			continue
		case strings.HasPrefix(name, "*."):
			name, rule = name[2:], hasWildcard
		case strings.HasPrefix(name, "!"):
			name, rule = name[1:], isException
		}
		for more := true; more; rule = 0 {
			rules[name] |= rule
			_, name, more = strings.Cut(name, ".")
		}
	}
	return rules
})

// publicSuffix returns the end of a name under which anyone can register. It reads the labels from the right.
func publicSuffix(name string) string {
	rules, suffix := suffixRules(), ""
	parent, parentRule := "", hasWildcard // the last label is a suffix, listed or not
	for end := len(name); end >= 0; {
		dot := strings.LastIndexByte(name[:end], '.')
		tail := name[dot+1:]
		rule, listed := rules[tail]
		if rule&isException != 0 {
			return parent
		}
		if rule&isSuffix != 0 || parentRule&hasWildcard != 0 {
			suffix = tail
		}
		if !listed {
			break
		}
		parent, parentRule, end = tail, rule, dot
	}
	return suffix
}
