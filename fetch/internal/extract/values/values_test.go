package values

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// outcome names an error, so that a table can hold values and errors alike.
func outcome(value string, err error) string {
	switch {
	case errors.Is(err, ErrAmbiguous):
		return "ambiguous"
	case err != nil:
		return "unreadable"
	}
	return value
}

func numberIn(text, language string) string {
	return outcome(Number(text, func() string { return DecimalMarkIn(text, language) }))
}

func TestNumbersThatNeedNoLanguage(t *testing.T) {
	for want, texts := range map[string][]string{
		"1299.5": {"$1,299.50", "1.299,50 €", "1\u00a0299,50 zł", "1\u202f299,5", "CHF 1'299.50", "1’299.50", "R$ 1.299,50", "1299,500",
			"١٬٢٩٩٫٥٠ ر.س", "１，２９９．５円", "\u200f1,299.50\u00a0₪", "Price: 1299.50.", "1 299€50", "1 299 € 50 TTC", "$1,299⁵⁰", "1,299.500", "$1,299.50 $1,299.50", "EUR 1299.50EUR 1299.50"},
		"1299":      {"1.299,-", "kr 1 299,–", "Fr. 1'299.–", "Rs.1299", "1 299 Kč", "(1299 reviews)", "SKU-1299", "Price - 1299", "1299kg", "S/.1299", "1299 m²", "1299 m", "$1299 m²", "$1299/m"},
		"1234567":   {"1.234.567 ₫", "₹12,34,567", "1,234,567원", "Rp1.234.567", "१२,३४,५६७"},
		"0.299":     {"0.299", "0,299 kg", "$.299"},
		"0.9":       {"-,90 €", "€ –,90", "nur --,90", ",90 €", "Fr. -.90", "CHF –.90"},
		"-0.9":      {"-.90", "-$.90", "-0,90 €"},
		"129.9":     {"129:90 kr"},
		"-5.2":      {"-5.20", "−5,2 %", "-$5.20", "$-5.20", "- € 5,20", "-EUR 5.20"},
		"0":         {"0,00 €", "-0"},
		"12000":     {"1.2万円", "1.2만원", "12 000:-"},
		"7":         {"007", "7千克"},
		"ambiguous": {"1.299", "$1,299", "12.500 kr", "Rs. 1,299"},
		"unreadable": {"", "Call us", "$1,999.00$1,135.00", "10–20 €", "4.5 out of 5", "1.2.3", "12 99", "1,23,4", "1.2k", "3 million", "2 Mio. €",
			"1½", "10 x 10", "2024-05-03", "12.99 100", "1e5", "1.299,299.5",
			"€15 €10", "15 € 10 €", "15€ 20% off", "15 € 10 pieces", "£1.2m", "$1.2 M", "₹4.5L", "500 bin TL", "2 miljoen"},
	} {
		for _, text := range texts {
			if got := numberIn(text, ""); got != want {
				t.Errorf("%q: got %s, want %s", text, got, want)
			}
		}
	}
	if got := numberIn("12345678901234567890123", ""); got != "12345678901234567890123" {
		t.Errorf("a long number became %s", got)
	}
}

func TestLanguageSettlesOnlyWhatIsAmbiguous(t *testing.T) {
	for _, c := range [][3]string{
		{"1.299", "de", "1299"}, {"1,299", "de-DE", "1.299"}, {"1.299", "de-CH", "1.299"}, {"1,299", "en", "1299"}, {"1.299", "pt_BR", "1299"},
		{"1,299", "es-MX", "1299"}, {"1.299", "es", "1299"}, {"1,299", "ja", "1299"}, {"1.299", "no", "1299"}, {"1.299", "ID", "1299"},
		{"12.50", "de", "12.5"}, {"12,50", "en", "12.5"},
		{"Rp 15.000", "en", "ambiguous"}, {"15.000₫", "en-US", "ambiguous"}, {"￥1,299", "de", "ambiguous"}, {"Rp. 15,000", "en", "15000"}, {"Rp15.000", "id", "15000"},
		{"R1,299", "en-ZA", "ambiguous"}, {"1.299", "und", "ambiguous"}, {"1.299", "{{lang}}", "ambiguous"}, {"1.299", "de, en", "ambiguous"}, {"1.299", "xx", "ambiguous"},
	} {
		if got := numberIn(c[0], c[1]); got != c[2] {
			t.Errorf("%q in %q: got %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestNumbersAsUnicodeFormatsThemAreReadBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"en", "en-IN", "de", "de-CH", "de-AT", "fr", "es", "es-MX", "pt-BR", "ru", "sv", "tr", "ar", "ar-MA", "fa", "bn", "he", "ja"} {
		printer := message.NewPrinter(language.MustParse(name))
		for range 100 {
			format := "%." + strconv.Itoa(random.IntN(4)) + "f"
			want, _ := strconv.ParseFloat(fmt.Sprintf(format, random.NormFloat64()*float64(int(1)<<random.IntN(30))), 64)
			text := printer.Sprintf(format, want)
			if got, err := strconv.ParseFloat(numberIn(text, name), 64); err != nil || got != want {
				t.Fatalf("%q in %s: got %s, want %v", text, name, numberIn(text, name), want)
			}
		}
	}
}

func TestDates(t *testing.T) {
	for _, c := range [][3]string{
		{"2024-05-03T23:30:00-07:00", "", "2024-05-03"}, {"Added May 3rd, 2024", "", "2024-05-03"}, {"3. Mai 2024", "", "2024-05-03"},
		{"03.05.2024", "", "2024-05-03"}, {"3. 5. 2024", "", "2024-05-03"}, {"2024年5月3日", "", "2024-05-03"}, {"3 мая 2024 г.", "", "2024-05-03"},
		{"Fri, 03 May 2024 10:00:00 GMT", "", "2024-05-03"}, {"1714730400", "", "2024-05-03"}, {"1714730400000", "", "2024-05-03"},
		{"18 October 1851", "", "1851-10-18"}, {"13/5/2024", "en-US", "2024-05-13"}, {"5/13/2024", "", "2024-05-13"},
		{"3/5/2024", "en-GB", "2024-05-03"}, {"3/5/2024", "fr", "2024-05-03"}, {"3/5/2024", "en-US", "2024-03-05"},
		{"3/5/2024", "", "ambiguous"}, {"3/5/2024", "en", "ambiguous"}, {"03.05.2024", "en-US", "ambiguous"}, {"13.05.2024", "en-US", "2024-05-13"},
		{"202405031030", "", "ambiguous"}, {"3/5/2567", "th", "unreadable"}, {"۱۴۰۳/۰۲/۱۴", "fa", "unreadable"}, {"3. listopada 2024", "hr", "unreadable"},
		{"yesterday", "", "unreadable"}, {"2024-02-30", "", "unreadable"}, {"May 2024", "", "unreadable"}, {"0001-01-01", "", "unreadable"},
	} {
		if got := outcome(Date(c[0], c[1])); got != c[2] {
			t.Errorf("%q in %q: got %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestBools(t *testing.T) {
	for text, want := range map[string]string{"Yes": "true", "https://schema.org/InStock": "true", "Sold out!": "false", "0": "false", "maybe": "unreadable"} {
		if truth, err := Bool(text); outcome(strconv.FormatBool(truth), err) != want {
			t.Errorf("%q: got %v, %v", text, truth, err)
		}
	}
}
