package seeds

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// layout says where a file has its URLs.
type layout struct {
	separator string // empty for a plain list
	column    int
	header    int // its line, or 0
	width     int // of the header
}

// candidate is the layout that one separator gives the sample, with the evidence for it.
type candidate struct {
	layout
	rank  rank // of the column's heading
	tied  int  // another column that is as likely to have the URLs, or -1
	seeds int  // rows with a seed
	split int  // rows with a seed and several cells
	even  int  // rows with a seed and as many cells as the header
}

// detect tries each separator on the first lines. Commas and semicolons are legal
// in URLs, so a file is a plain list unless something shows it to be a table.
func detect(sample []string, name string) (layout, error) {
	for _, line := range sample[:min(len(sample), maxTitleRows)] {
		if separator := declaredSeparator(line); separator != "" {
			return trySeparator(sample, separator).result()
		}
	}
	extension := strings.ToLower(filepath.Ext(name))
	plain := trySeparator(sample, "")
	best := plain
	for _, separator := range []string{"\t", ",", ";", "|"} {
		table := trySeparator(sample, separator)
		mostlySplit := 2*table.split > table.seeds || separator == "\t" && table.split > 0
		headed := table.width > 1 && (table.rank >= rankLikely || 2*table.even > table.seeds)
		hinted := plain.header == 0 && (extension == ".csv" || endsURLs(sample, separator))
		isTable := headed || mostlySplit && (table.seeds > plain.seeds || table.seeds == plain.seeds && hinted)
		if isTable && (best.separator == "" && 2*table.seeds >= best.seeds || table.beats(best)) {
			best = table
		}
	}
	return best.result()
}

func (r candidate) beats(other candidate) bool {
	return cmp.Or(cmp.Compare(r.seeds, other.seeds), cmp.Compare(r.width, other.width), cmp.Compare(r.split, other.split)) > 0
}

func (r candidate) result() (layout, error) {
	if r.tied >= 0 {
		return layout{}, fmt.Errorf(`columns %d and %d both hold URLs; head one of them "url", or put one URL on each line`, r.column+1, r.tied+1)
	}
	return r.layout, nil
}

// declaredSeparator reads the line "sep=;" that some exports have for Excel.
func declaredSeparator(line string) string {
	line = strings.Trim(line, `" `)
	if len(line) >= len("sep=;") && strings.EqualFold(line[:4], "sep=") && strings.Trim(line[4:], line[4:5]) == "" && line[4] <= unicode.MaxASCII {
		return line[4:5]
	}
	return ""
}

// endsURLs reports whether most lines have the separator where a URL would not:
// at the end, or straight after a slash with no parameter to follow.
func endsURLs(sample []string, separator string) bool {
	with, odd := 0, 0
	for _, line := range sample {
		if before, after, found := strings.Cut(trim(line), separator); found {
			with++
			if strings.Trim(after, separator) == "" || strings.HasSuffix(before, "/") && !strings.Contains(after, "=") {
				odd++
			}
		}
	}
	return 2*odd > with
}

const (
	maxTitleRows = 30
	maxColumns   = 1024
)

// sampled is a row, and which of its cells are seeds.
type sampled struct {
	row
	seeds []int
}

func trySeparator(sample []string, separator string) candidate {
	var all []sampled
	for rows := (rows{lines: &lines{ahead: sample}, separator: separator}); rows.next(); {
		s := sampled{row: rows.row}
		s.cells = slices.Clone(s.cells[:min(len(s.cells), maxColumns)])
		for column := range s.cells {
			if _, err := parseSeed(s.cell(column)); err == nil {
				s.seeds = append(s.seeds, column)
			}
		}
		all = append(all, s)
	}

	r := candidate{layout: layout{separator: separator}}
	var header row
	if i := findHeader(all); i >= 0 {
		header = all[i].row
		r.header, r.width = header.line, header.width()
		if separator != "" {
			all = all[i+1:]
		}
	}
	r.column, r.tied = chooseColumn(header, all)
	r.rank = rankOf(header.cell(r.column))
	for _, s := range all {
		if !slices.Contains(s.seeds, r.column) {
			continue
		}
		r.seeds++
		if len(s.cells) > 1 {
			r.split++
		}
		if len(s.cells) == len(header.cells) {
			r.even++
		}
	}
	return r
}

// findHeader returns the index of the row that best names a column of seeds, or
// else of a row of several headings just above the first seed, or -1.
func findHeader(all []sampled) int {
	lastSeed := map[int]int{} // by column
	first := -1
	for i, s := range all {
		for _, column := range s.seeds {
			lastSeed[column] = i
		}
		if first < 0 && len(s.seeds) > 0 {
			first = i
		}
	}
	best, bestRank := -1, rankNone
	for i, s := range all[:min(len(all), maxTitleRows)] {
		if len(s.seeds) > 0 {
			continue
		}
		for column := range s.cells {
			rank := rankOf(s.cell(column))
			heads := rank == rankCertain || (rank == rankLikely || rank == rankPossible && s.width() > 1) && (first < 0 || lastSeed[column] > i)
			// Below the first seed, a heading must have a table's width to be more than a stray word.
			if heads && (first < 0 || i < first || s.width() > 1 && best < 0) && (rank > bestRank || rank == bestRank && i < first && s.width() >= all[best].width()) {
				best, bestRank = i, rank
			}
		}
	}
	// A title such as "Links" gives way to the headings below it.
	if above := first - 1; above >= 0 && (best < 0 || all[best].width() == 1 && best < above) {
		s := all[above]
		if !slices.ContainsFunc(s.cells, looksLikeURL) && (s.width() > 1 || isHeading(s.cell(0))) {
			return above
		}
	}
	return best
}

// chooseColumn prefers the best heading, then the most whole URLs, then the most
// bare names. tied is another column with the same score, or -1.
func chooseColumn(header row, all []sampled) (column, tied int) {
	type score struct {
		rank        rank
		whole, bare int
	}
	columns, most := len(header.cells), 0
	for _, s := range all {
		columns = max(columns, len(s.cells))
	}
	scores := make([]score, columns)
	for _, s := range all {
		for _, i := range s.seeds {
			switch text := s.cell(i); {
			case hasScheme(text):
				scores[i].whole++
			case !mayBeFileName(text) || rankOf(header.cell(i)) > rankNone:
				scores[i].bare++
			}
			most = max(most, scores[i].whole+scores[i].bare)
		}
	}
	for i := range header.cells {
		rank, count := rankOf(header.cell(i)), scores[i].whole+scores[i].bare
		if rank == rankCertain || rank == rankLikely && count > 0 || 2*count >= most {
			scores[i].rank = rank
		}
	}
	tied = -1
	for i := 1; i < len(scores); i++ {
		a, b := scores[i], scores[column]
		switch order := cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.whole, b.whole), cmp.Compare(a.bare, b.bare)); {
		case order > 0:
			column, tied = i, -1
		case order == 0 && a.whole+a.bare > 0 && tied < 0:
			tied = i
		}
	}
	return column, tied
}

// rank is how likely it is that a heading names the column of seeds.
type rank int

const (
	rankNone     rank = iota
	rankPossible      // "Site", which may hold names, or "Logo URL"
	rankLikely        // "Website"
	rankCertain       // "URL"
)

func rankOf(heading string) rank {
	if len(heading) > 64 || looksLikeURL(heading) {
		return rankNone
	}
	words := strings.FieldsFunc(strings.ToLower(heading), func(c rune) bool { return !unicode.IsLetter(c) })
	name := strings.Join(words, "")
	if !strings.HasSuffix(name, "ss") {
		name = strings.TrimSuffix(name, "s") // a plural
	}
	switch name {
	case "url", "uri", "seed", "seedurl", "starturl":
		return rankCertain
	case "link", "website", "websiteurl", "siteurl", "pageurl", "webaddress", "homepage", "domain", "domainname", "host", "hostname", "href", "loc":
		return rankLikely
	case "site", "address", "page", "web":
		return rankPossible
	}
	if slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains([]string{"url", "link", "website", "domain"}, word)
	}) {
		return rankPossible
	}
	return rankNone
}

// isHeading judges a cell that is alone in its row. It is stricter than rankOf,
// since a lone "bad url" is more likely a faulty line than a heading.
func isHeading(text string) bool {
	return rankOf(text) >= rankLikely || rankOf(text) == rankPossible && !strings.ContainsAny(text, " -_.")
}

func namesURLs(line, separator string) bool {
	return slices.ContainsFunc(strings.Split(line, separator), func(cell string) bool { return rankOf(cell) > rankNone })
}
