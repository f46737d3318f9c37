package cookies

import (
	"encoding/binary"
	"errors"
)

// A stored jar is this byte and then, for each cookie, a byte of flags, its expiry
// in eight bytes, and its name, value, domain and path, each after a length in two.
const formatVersion = 1

const (
	flagHostOnly = 1 << iota
	flagSecure
	flagHTTPOnly
)

var errDamaged = errors.New("the stored cookies are damaged, or from a newer version")

// Encode returns j as it is stored.
func (j *Jar) Encode() []byte { return j.encode(flagHTTPOnly) }

// Canonical is Encode for a digest that must stay the same across releases. It leaves out HttpOnly.
func (j *Jar) Canonical() []byte { return j.encode(0) }

func (j *Jar) encode(httpOnly byte) []byte {
	data := append(make([]byte, 0, j.Size()), formatVersion)
	for _, c := range j.cookies {
		var flags byte
		if c.hostOnly {
			flags |= flagHostOnly
		}
		if c.secure {
			flags |= flagSecure
		}
		if c.httpOnly {
			flags |= httpOnly
		}
		data = binary.BigEndian.AppendUint64(append(data, flags), uint64(c.expires))
		for _, text := range [...]string{c.name, c.value, c.domain, c.path} {
			data = append(binary.BigEndian.AppendUint16(data, uint16(len(text))), text...)
		}
	}
	return data
}

// Decode undoes Encode, and keeps no reference to data. No data is an empty jar.
func Decode(data []byte) (*Jar, error) {
	j := &Jar{}
	if len(data) == 0 {
		return j, nil
	}
	if data[0] != formatVersion {
		return nil, errDamaged
	}
	for data = data[1:]; len(data) > 0; {
		const head = 1 + 8
		if len(data) < head || data[0] > flagHostOnly|flagSecure|flagHTTPOnly || len(j.cookies) == maxCookies {
			return nil, errDamaged
		}
		c := cookie{expires: int64(binary.BigEndian.Uint64(data[1:])), secure: data[0]&flagSecure != 0, httpOnly: data[0]&flagHTTPOnly != 0}
		c.hostOnly, data = data[0]&flagHostOnly != 0, data[head:]
		for _, text := range [...]*string{&c.name, &c.value, &c.domain, &c.path} {
			if len(data) < 2 {
				return nil, errDamaged
			}
			end := 2 + int(binary.BigEndian.Uint16(data))
			if end > len(data) {
				return nil, errDamaged
			}
			*text, data = string(data[2:end]), data[end:]
		}
		if !c.valid() {
			return nil, errDamaged
		}
		j.cookies = append(j.cookies, c)
	}
	return j, nil
}
