package facts

import (
	"cmp"
	"iter"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// dateForms are the ways to write a date. The groups y, m and d are its parts. With slashes the
// order of day and month is not known, so a and b count only if one order alone gives a date.
var dateForms = []*regexp.Regexp{
	regexp.MustCompile(`(?P<y>\d{4})(?:[-/.]|年 ?|년 ?)(?P<m>\d\d?)(?:[-/.]|月 ?|월 ?)(?P<d>\d\d?)`),
	regexp.MustCompile(`(?P<m>\pL{3,12})\.? (?P<d>\d\d?)(?:st|nd|rd|th)?,? (?P<y>\d{4})`),
	regexp.MustCompile(`\b(?P<d>\d\d?)(?:st|nd|rd|th|er|\.)?[ -](?:de |of )?(?P<m>\pL{3,12})[.,]?[ -](?:de )?(?P<y>\d{4})`),
	regexp.MustCompile(`\b(?P<d>\d\d?)\.(?P<m>\d\d?)\.(?P<y>\d{4})`),
	regexp.MustCompile(`\b(?P<a>\d\d?)[/-](?P<b>\d\d?)[/-](?P<y>\d{4})`),
	regexp.MustCompile(`^(?P<y>\d{4})(?P<m>\d\d)(?P<d>\d\d)(?:T|$)`),
}

// monthNames are in English, German, French, Spanish, Italian, Portuguese, Dutch, the Scandinavian
// languages, Polish, Russian and Turkish.
var monthNames = [12]string{
	" january januar janvier enero gennaio janeiro januari stycznia января январь ocak",
	" february februar février febrero febbraio fevereiro februari lutego февраля февраль şubat",
	" march märz mars marzo março maart marts marca марта mart",
	" april avril abril aprile kwietnia апреля апрель nisan",
	" may mai mayo maggio maio mei maj maja мая май mayıs",
	" june juni juin junio giugno junho czerwca июня июнь haziran",
	" july juli juillet julio luglio julho lipca июля июль temmuz",
	" august août agosto augustus augusti sierpnia августа ağustos",
	" september septembre septiembre settembre setembro września сентября сентябрь eylül",
	" october oktober octobre octubre ottobre outubro października октября октябрь ekim",
	" november novembre noviembre novembro listopada ноября ноябрь kasım",
	" december dezember décembre diciembre dicembre dezembro desember grudnia декабря декабрь aralık",
}

// monthOf reads a month's number, its name, or the start of its name. It returns 0 for anything else.
func monthOf(text string) int {
	if month, err := strconv.Atoi(text); err == nil {
		return month
	}
	for i, names := range monthNames {
		if strings.Contains(names, " "+strings.ToLower(text)) {
			return i + 1
		}
	}
	return 0
}

// dateIn returns the first date in a short text as 2006-01-02, or "".
func dateIn(text string) string {
	date, _ := findDate(text)
	return date
}

// findDate also returns where the date starts, or -1. It passes over a date that can be read in two ways,
// and over what sites write in place of no date.
func findDate(text string) (date string, at int) {
	text, at = text[:min(len(text), maxDateText)], -1
	if !strings.Contains(text, "19") && !strings.Contains(text, "20") {
		return "", -1
	}
	for found := range datesIn(text) {
		isPlausible := found.dayFirst >= "1900" && found.dayFirst < "2100" && found.dayFirst != "1970-01-01"
		if isPlausible && found.dayFirst == found.monthFirst && (at < 0 || found.at < at) {
			date, at = found.dayFirst, found.at
		}
	}
	return date, at
}

// DateReadings returns the first date in a short text as 2006-01-02, or "". The two readings differ
// only for a date such as 3/4/2024.
func DateReadings(text string) (dayFirst, monthFirst string) {
	var first foundDate
	for found := range datesIn(text[:min(len(text), maxDateText)]) {
		if first.dayFirst == "" || found.at < first.at {
			first = found
		}
	}
	return first.dayFirst, first.monthFirst
}

const maxDateText = 300

// foundDate is a date in a text, as each order of day and month reads it.
type foundDate struct {
	dayFirst, monthFirst string
	at                   int
}

// datesIn yields the dates in text, form by form.
func datesIn(text string) iter.Seq[foundDate] {
	return func(yield func(foundDate) bool) {
		for _, form := range dateForms {
			for _, match := range form.FindAllStringSubmatchIndex(text, -1) {
				part := func(name string) string {
					if i := form.SubexpIndex(name); i >= 0 {
						return text[match[2*i]:match[2*i+1]]
					}
					return ""
				}
				one := formatDate(part("y"), cmp.Or(part("m"), part("b")), cmp.Or(part("d"), part("a")))
				other := formatDate(part("y"), cmp.Or(part("m"), part("a")), cmp.Or(part("d"), part("b")))
				if one+other != "" && !yield(foundDate{cmp.Or(one, other), cmp.Or(other, one), match[0]}) {
					return
				}
			}
		}
	}
}

// formatDate returns "" for a day that does not exist.
func formatDate(year, month, day string) string {
	y, _ := strconv.Atoi(year)
	d, _ := strconv.Atoi(day)
	m := time.Month(monthOf(month))
	t := time.Date(y, m, d, 0, 0, 0, 0, time.UTC)
	if t.Month() != m || t.Day() != d || y < 1000 {
		return ""
	}
	return t.Format(time.DateOnly)
}
