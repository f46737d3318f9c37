package values

import (
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/facts"
)

var (
	// unixTime has the seconds or the milliseconds since 1970 of a day between 1973 and 2286.
	unixTime = regexp.MustCompile(`^(\d{9,10})(?:\d{3}|\.\d+)?$`)
	// spacedPoints is how Czech, Hungarian and Korean write a date: 3. 5. 2024 and 2024. 5. 3.
	spacedPoints = regexp.MustCompile(`(\d)\. (\d\d?)\. (\d)`)
)

// Date returns the first date in text as 2006-01-02. The page's language decides about 3/4/2024.
func Date(text, language string) (string, error) {
	text = plain(text)
	if match := unixTime.FindStringSubmatch(text); match != nil {
		seconds, _ := strconv.ParseInt(match[1], 10, 64) // ten digits fit
		return time.Unix(seconds, 0).UTC().Format(time.DateOnly), nil
	}
	dayFirst, monthFirst := facts.DateReadings(spacedPoints.ReplaceAllString(text, "$1.$2.$3"))
	switch {
	case dayFirst == "":
		return "", ErrUnreadable
	case dayFirst == monthFirst:
		return dayFirst, nil
	}
	tag, isKnown := parseLanguage(language)
	base, _, region := tag.Raw()
	switch country := region.String(); {
	case country == "US" && base.String() == "en":
		return monthFirst, nil
	case !isKnown, base.String() == "en" && country == "ZZ", slices.Contains([]string{"US", "CA", "PH"}, country),
		slices.Contains([]string{"zh", "ja", "ko", "fil"}, base.String()): // both orders are in use, or neither is
		return "", ErrAmbiguous
	}
	return dayFirst, nil
}
