package values

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/facts"
)

var (
	// unixTime has the seconds or the milliseconds since 1970 of a day between 1973 and 2286.
	unixTime = regexp.MustCompile(`^(\d{9,10})(?:\d{3}|\.\d+)?$`)
	// compactTime is a day with its hour, and perhaps its minute, as in 202405031030. It looks like a Unix time.
	compactTime = regexp.MustCompile(`^(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d[0-2]\d(?:[0-5]\d)?$`)
	pointedDate = regexp.MustCompile(`\b(\d\d?)\.(\d\d?)\.(\d{4})`)
	// spacedPoints is how Czech, Hungarian and Korean write a date: 3. 5. 2024 and 2024. 5. 3.
	spacedPoints = regexp.MustCompile(`(\d)\. (\d\d?)\. (\d)`)
)

// Date returns the first date in text as 2006-01-02. The page's language decides about 3/4/2024.
func Date(text, language string) (string, error) {
	text = plain(text)
	if match := unixTime.FindStringSubmatch(text); match != nil {
		if compactTime.MatchString(text) {
			return "", ErrAmbiguous
		}
		seconds, _ := strconv.ParseInt(match[1], 10, 64) // ten digits fit
		return time.Unix(seconds, 0).UTC().Format(time.DateOnly), nil
	}
	text = spacedPoints.ReplaceAllString(text, "$1.$2.$3")
	dayFirst, monthFirst := facts.DateReadings(text)
	tag, isKnown := parseLanguage(language)
	rawBase, _, region := tag.Raw()
	base, country := rawBase.String(), region.String()
	switch {
	case dayFirst == "" || isOtherCalendar(dayFirst, base), base == "hr" && strings.Contains(text, "listopad"): // October there, and November in Polish
		return "", ErrUnreadable
	case base == "en" && country == "US" && pointedDate.MatchString(text): // there 03.05.2024 may be in March
		dayFirst, monthFirst = facts.DateReadings(pointedDate.ReplaceAllString(text, "$1/$2/$3"))
		if dayFirst != monthFirst || dayFirst == "" {
			return "", ErrAmbiguous
		}
		return dayFirst, nil
	case dayFirst == monthFirst:
		return dayFirst, nil
	case base == "en" && country == "US":
		return monthFirst, nil
	case !isKnown, base == "en" && country == "ZZ", slices.Contains([]string{"US", "CA", "PH"}, country),
		slices.Contains([]string{"zh", "ja", "ko", "fil"}, base): // both orders are in use, or neither is
		return "", ErrAmbiguous
	}
	return dayFirst, nil
}

// isOtherCalendar reports whether a date's year is probably a Buddhist or an Islamic one, such as 2567 or 1403 for 2024.
func isOtherCalendar(date, language string) bool {
	return language == "th" && date >= "2400" || (language == "fa" || language == "ar") && date < "1500"
}
