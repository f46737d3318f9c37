package outline

// Counts describe a block's characters, without white space. A Chinese, Japanese or Korean
// character counts as three, since it says about as much as three letters do.
type Counts struct {
	Chars, Commas, Stops, Digits, Capitals int32
}

// The counts of a stretch of text are summed in the lanes of one integer, which takes one
// table look-up and one addition for each byte.
const (
	laneBits   = 12
	laneMask   = 1<<laneBits - 1
	maxStretch = laneMask / 3

	oneChar    = 1
	oneComma   = 1 << laneBits
	oneStop    = 1 << (2 * laneBits)
	oneDigit   = 1 << (3 * laneBits)
	oneCapital = 1 << (4 * laneBits)
)

var byteCounts = func() (table [256]uint64) {
	for b := range table {
		switch {
		case b <= ' ', 0x80 <= b && b < 0xC0: // white space, or the rest of a UTF-8 character
		case b == ',' || b == ';':
			table[b] = oneChar | oneComma
		case b == '.' || b == '?' || b == '!':
			table[b] = oneChar | oneStop
		case '0' <= b && b <= '9':
			table[b] = oneChar | oneDigit
		case 'A' <= b && b <= 'Z':
			table[b] = oneChar | oneCapital
		case 0xE3 <= b && b <= 0xED:
			table[b] = 3 * oneChar
		default:
			table[b] = oneChar
		}
	}
	return table
}()

// add counts text, and returns its characters: at least one.
func (c *Counts) add(text string) (chars int32) {
	for len(text) > 0 {
		stretch := text[:min(len(text), maxStretch)]
		text = text[len(stretch):]
		var sum uint64
		for i := range len(stretch) {
			sum += byteCounts[stretch[i]]
		}
		chars += int32(sum & laneMask)
		c.Commas += int32(sum / oneComma & laneMask)
		c.Stops += int32(sum / oneStop & laneMask)
		c.Digits += int32(sum / oneDigit & laneMask)
		c.Capitals += int32(sum / oneCapital & laneMask)
	}
	chars = max(chars, 1)
	c.Chars += chars
	return chars
}

// trimSpace cuts ASCII white space and no-break spaces from both ends.
func trimSpace(s string) string {
	for len(s) > 0 {
		if s[0] <= ' ' {
			s = s[1:]
		} else if len(s) > 1 && s[:2] == "\u00a0" {
			s = s[2:]
		} else {
			break
		}
	}
	for len(s) > 0 && s[len(s)-1] <= ' ' {
		s = s[:len(s)-1]
	}
	return s
}

// folded maps a byte to what is hashed for it, or to 0 if it parts words. Case is ignored, and
// all digits are alike, so that dates and prices are known by their form.
var folded = func() (table [256]byte) {
	for b := range table {
		switch {
		case 'a' <= b && b <= 'z', b >= 0x80, b == '$', b == '@', b == '%':
			table[b] = byte(b)
		case 'A' <= b && b <= 'Z':
			table[b] = byte(b) + 'a' - 'A'
		case '0' <= b && b <= '9':
			table[b] = '0'
		}
	}
	return table
}()

// Words are hashed with FNV-1a. The model's weights are indexed by these hashes, so a change
// here needs new weights.
const (
	hashStart = 2166136261
	hashPrime = 16777619
)

func hash(word string) uint32 {
	h := uint32(hashStart)
	for i := range len(word) {
		h = (h ^ uint32(word[i])) * hashPrime
	}
	return h
}

// appendWords appends the hashes of the first limit words of text.
func appendWords(words []uint32, text string, limit int) []uint32 {
	for i := 0; i < len(text) && limit > 0; i++ {
		if folded[text[i]] == 0 {
			continue
		}
		h := uint32(hashStart)
		for ; i < len(text) && folded[text[i]] != 0; i++ {
			h = (h ^ uint32(folded[text[i]])) * hashPrime
		}
		words = append(words, h)
		limit--
	}
	return words
}

// maxNameWords is how many words are read from one attribute.
const maxNameWords = 12

// appendNames appends the hashes of the words in a class or an id: "postBody_2 main-col" has
// post, body, main and col. Single letters are left out.
func appendNames(words []uint32, names string) []uint32 {
	limit := len(words) + maxNameWords
	for i := 0; i < len(names) && len(words) < limit; {
		start, h := i, uint32(hashStart)
		for ; i < len(names) && names[i]-'A' < 26; i++ {
			h = (h ^ uint32(names[i]|0x20)) * hashPrime
		}
		for ; i < len(names) && names[i]-'a' < 26; i++ {
			h = (h ^ uint32(names[i])) * hashPrime
		}
		if i == start {
			i++
		} else if i-start > 1 {
			words = append(words, h)
		}
	}
	return words
}
