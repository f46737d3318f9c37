package facts

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// dateForms are the ways to write a date. The groups y, m and d are its parts. With slashes the
// order of day and month is not known, so a and b count only if one order alone gives a date.
var dateForms = []*regexp.Regexp{
	regexp.MustCompile(`(?P<y>\d{4})(?:[-/.]|年 ?|년 ?)(?P<m>\d\d?)(?:[-/.]|月 ?|월 ?)(?P<d>\d\d?)`),
	regexp.MustCompile(`(?P<m>\pL{3,10})\.? (?P<d>\d\d?)(?:st|nd|rd|th)?,? (?P<y>\d{4})`),
	regexp.MustCompile(`\b(?P<d>\d\d?)(?:st|nd|rd|th|er|\.)?[ -](?:de |of )?(?P<m>\pL{3,10})[.,]?[ -](?:de )?(?P<y>\d{4})`),
	regexp.MustCompile(`\b(?P<d>\d\d?)\.(?P<m>\d\d?)\.(?P<y>\d{4})`),
	regexp.MustCompile(`\b(?P<a>\d\d?)[/-](?P<b>\d\d?)[/-](?P<y>\d{4})`),
	regexp.MustCompile(`^(?P<y>\d{4})(?P<m>\d\d)(?P<d>\d\d)(?:T|$)`),
}

// monthNames are in English, German, French, Spanish, Italian, Portuguese and Dutch.
var monthNames = [12]string{
	" january januar janvier enero gennaio janeiro januari",
	" february februar février febrero febbraio fevereiro februari",
	" march märz mars marzo março maart",
	" april avril abril aprile",
	" may mai mayo maggio maio mei",
	" june juni juin junio giugno junho",
	" july juli juillet julio luglio julho",
	" august août agosto augustus",
	" september septembre septiembre settembre setembro",
	" october oktober octobre octubre ottobre outubro",
	" november novembre noviembre novembro",
	" december dezember décembre diciembre dicembre dezembro",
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

// findDate also returns where the date starts, or -1.
func findDate(text string) (date string, at int) {
	const maxBytes = 300
	text, at = text[:min(len(text), maxBytes)], -1
	if !strings.Contains(text, "19") && !strings.Contains(text, "20") {
		return "", -1
	}
	for _, form := range dateForms {
		for _, match := range form.FindAllStringSubmatchIndex(text, -1) {
			part := func(name string) string {
				if i := form.SubexpIndex(name); i >= 0 {
					return text[match[2*i]:match[2*i+1]]
				}
				return ""
			}
			found := formatDate(part("y"), part("m"), part("d"))
			if a, b := part("a"), part("b"); a != "" {
				if one, other := formatDate(part("y"), a, b), formatDate(part("y"), b, a); one == other || one == "" || other == "" {
					found = max(one, other)
				}
			}
			if found != "" && (at < 0 || match[0] < at) {
				date, at = found, match[0]
			}
		}
	}
	return date, at
}

// formatDate returns "" for a day that does not exist, and for what sites write in place of no date.
func formatDate(year, month, day string) string {
	y, _ := strconv.Atoi(year)
	d, _ := strconv.Atoi(day)
	m := time.Month(monthOf(month))
	t := time.Date(y, m, d, 0, 0, 0, 0, time.UTC)
	if t.Month() != m || t.Day() != d || y < 1900 || y >= 2100 || t.Unix() == 0 {
		return ""
	}
	return t.Format(time.DateOnly)
}
