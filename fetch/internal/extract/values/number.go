package values

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// DecimalOnly is a mark that always starts a number's fraction. It is the Arabic decimal separator.
const DecimalOnly = "٫"

var (
	// figure is a run of digits and of the marks that can stand inside a number. A space belongs to it
	// only before a group of digits that is not shorter than three.
	figure = regexp.MustCompile(`\d+(?:[.,'٫]\d+| \d{3}\d*)*`)
	// euroAsMark is the French way to write 12.99 euros: 12€99. Two prices, as in "€15 €10", are not that. Nor is a
	// price before a discount or a quantity, so after "€ 99" only the French words for with and without tax may follow.
	euroAsMark = regexp.MustCompile(`^([^\d€]*\d[\d .]*?) ?€(?:(\d\d)([^\d€%]*)| (\d\d)( ?(?:TTC|HT))?)$`)
	// raisedCents are cents in superscript characters, as in 12⁹⁹.
	raisedCents = regexp.MustCompile(`(\d)[.,]?([⁰¹²³⁴-⁹]{2})`)
	// wholeAmount is the dash that stands for no cents, as in 1.299,-.
	wholeAmount = regexp.MustCompile(`(\d)([.,])-+`)
	// onlyCents is an amount without its zero, as in ,99 €, or with a dash for it, as in -,99 € and Fr. -.90.
	onlyCents = regexp.MustCompile(`(?:(^|^[^\d]*[ \p{Sc}])-*,|^([^\d]*(?:Fr\.?|CHF) ?)-+\.)(\d\d)(\D*)$`)
	// colonAsMark is the Swedish way to write 129.90 kronor: 129:90 kr.
	colonAsMark = regexp.MustCompile(`(\d):(\d\d ?(?:kr|SEK)\b)`)
	// noCents names a currency whose prices have no fraction.
	noCents = regexp.MustCompile(`[¥₩₫đ₲円원]|\b(?:Rp|IDR|VND|JPY|KRW|CLP|COP|PYG|HUF|ISK)(?:\b|\d)|\d ?Ft\b`)
	// minus stands right before a number, or before its currency sign. After a word or a number it is a hyphen.
	minus = regexp.MustCompile(`(?:^|[^\pL\d])-(?:\pL{0,3}\p{Sc} ?|[A-Z]{3} ?)?$|^- \p{Sc}? ?$`)
	// scaleWord makes a number mean a thousand times as much, or more. How much more differs between countries.
	scaleWord = regexp.MustCompile(`^(?:[kKMB]| ?(?i:k€|m€|thousand|mil|mill?[ijy][oóae]\pL*|milh\pL+|(?:b|tr)ill?ion\pL*|bn|mn|mio|mrd|mln|tsd|tys|tis|tusen|bin|lakhs?|lacs?|crores?|cr|тыс\pL*|тис|млн|млрд|rb|ribu|jt|juta|nghìn|triệu|tỷ|ألف|مليون))(?:\PL|$)`)
	// moneyScale is such a word only after a currency sign, as in £1.2m. Elsewhere it may be a unit.
	moneyScale = regexp.MustCompile(`^(?: ?(?:[kKmMbB]|MM)|L)(?:[^\pL²³]|$)`)
	// groupings are the ways to group the digits before the decimal mark, with "_" for the group mark: in threes, and as in India.
	groupings = regexp.MustCompile(`^(?:\d+|[1-9]\d{0,2}(?:_\d{3})+|[1-9]\d?(?:_\d\d)+_\d{3})$`)
)

// Number returns the one number in text, written as in JSON. Currencies, units and words around it
// are ignored. decimalMark is asked only about a number such as 1.299, and returns "" if it cannot tell.
func Number(text string, decimalMark func() string) (number string, err error) {
	text = plain(text)
	if strings.Contains(text, "€") {
		text = euroAsMark.ReplaceAllString(text, "${1}"+DecimalOnly+"${2}${3}${4}${5}")
	}
	if at := raisedCents.FindStringSubmatchIndex(text); at != nil {
		text = text[:at[3]] + DecimalOnly + norm.NFKC.String(text[at[4]:at[5]]) + text[at[5]:]
	}
	if strings.Contains(text, "-") {
		text = wholeAmount.ReplaceAllString(text, "${1}${2}00")
	}
	if strings.Contains(text, ":") {
		text = colonAsMark.ReplaceAllString(text, "${1}"+DecimalOnly+"${2}")
	}
	text = onlyCents.ReplaceAllString(text, "${1}${2} 0.${3}${4}")
	const mostRepeats = 4 // a page may repeat a price for screen readers
	places := figure.FindAllStringIndex(text, mostRepeats+1)
	if len(places) == 0 || len(places) > mostRepeats || strings.ContainsAny(text, "¼½¾⅓⅔⅛⅜⅝⅞") {
		return "", ErrUnreadable
	}
	for i, at := range places {
		found, err := readFigure(text[:at[0]], text[at[0]:at[1]], text[at[1]:], decimalMark)
		switch {
		case i > 0 && found != number, err != nil && len(places) > 1:
			return "", ErrUnreadable
		case err != nil:
			return "", err
		case i > 0 && !strings.Contains(found, ".") && !hasCurrencySign(text): // as in "10 x 10"
			return "", ErrUnreadable
		}
		number = found
	}
	return number, nil
}

// DecimalMarkIn is [DecimalMark] for the number in text. It returns "" if the language would give a fraction to a
// currency that has none: "Rp 15.000" is not 15, although many shops leave their theme's lang="en".
func DecimalMarkIn(text, language string) string {
	mark := DecimalMark(language)
	if text = plain(text); noCents.MatchString(text) && strings.Contains(figure.FindString(text), mark) {
		return ""
	}
	return mark
}

// readFigure reads a figure, given the text on either side of it.
func readFigure(before, digits, after string, decimalMark func() string) (string, error) {
	if rest, hasPoint := strings.CutSuffix(before, "."); hasPoint && !endsInLetter(rest) && !strings.HasSuffix(rest, "/") {
		before, digits = rest, "0."+digits // ".99", but neither "Rs.99" nor "S/.99"
	}
	whole, fraction, err := split(digits, decimalMark)
	if err != nil {
		return "", err
	}
	if scaleWord.MatchString(after) || hasCurrencySign(before) && moneyScale.MatchString(after) {
		return "", ErrUnreadable
	}
	zeros := eastAsianZeros(after)
	fraction += strings.Repeat("0", zeros)
	whole, fraction = strings.TrimLeft(whole+fraction[:zeros], "0"), strings.TrimRight(fraction[zeros:], "0")
	const mostDigits = 40
	if len(whole)+len(fraction) > mostDigits {
		return "", ErrUnreadable
	}
	number := whole
	if whole == "" {
		number = "0"
	}
	if fraction != "" {
		number += "." + fraction
	}
	if number != "0" && strings.Contains(before, "-") && minus.MatchString(before) {
		number = "-" + number
	}
	return number, nil
}

func hasCurrencySign(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return unicode.Is(unicode.Sc, r) })
}

func endsInLetter(text string) bool {
	last, _ := utf8.DecodeLastRuneInString(text)
	return unicode.IsLetter(last)
}

// eastAsianZeros returns the zeros that the numerals at the start of text stand for, as in 1.2万円.
func eastAsianZeros(text string) (zeros int) {
	text = strings.TrimPrefix(text, " ")
	if slices.ContainsFunc([]string{"千克", "千米", "千瓦", "千卡"}, func(unit string) bool { return strings.HasPrefix(text, unit) }) {
		return 0 // here 千 is the "kilo" of a unit
	}
	for _, r := range text {
		switch r {
		case '百', '백':
			zeros += 2
		case '千', '천':
			zeros += 3
		case '万', '萬', '만':
			zeros += 4
		case '億', '亿', '억':
			zeros += 8
		default:
			return zeros
		}
	}
	return zeros
}

// split returns the digits before and after a figure's decimal mark.
func split(digits string, decimalMark func() string) (whole, fraction string, err error) {
	at := strings.LastIndexAny(digits, ".,"+DecimalOnly)
	if at < 0 {
		return ungroup(digits, "")
	}
	mark, size := utf8.DecodeRuneInString(digits[at:])
	whole, fraction = digits[:at], digits[at+size:]
	switch {
	case strings.ContainsRune(whole, mark): // a number has only one decimal mark
		return ungroup(digits, "")
	case strings.ContainsFunc(fraction, isMark):
		return "", "", ErrUnreadable
	case string(mark) == DecimalOnly || len(fraction) != 3 || len(whole) > 3 || whole[0] == '0':
		return ungroup(whole, fraction)
	}
	switch decimalMark() {
	case "":
		return "", "", ErrAmbiguous
	case string(mark):
		return whole, fraction, nil
	}
	return whole + fraction, "", nil
}

func isMark(r rune) bool { return r < '0' || r > '9' }

// ungroup takes the group marks out of whole, and passes fraction on.
func ungroup(whole, fraction string) (_, _ string, _ error) {
	at := strings.IndexFunc(whole, isMark)
	if at < 0 {
		return whole, fraction, nil
	}
	groups := strings.ReplaceAll(whole, whole[at:at+1], "_")
	if !groupings.MatchString(groups) {
		return "", "", ErrUnreadable
	}
	return strings.ReplaceAll(groups, "_", ""), fraction, nil
}
