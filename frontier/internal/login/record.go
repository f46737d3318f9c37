package login

import "github.com/troupe-crawler/troupe/frontier/internal/pack"

// Record is what outlasts a restart or a failover. It holds no secret.
type Record struct {
	// Tries counts how often the password has been sent since it last worked.
	//
	// Invariant: a try is counted, committed and replicated before its request is given out.
	// So no crash or failover lets the password be sent more than Options.Tries times.
	Tries int
	// Answer says how the site refused the last try. It is empty if no refusal arrived.
	Answer string
	// Fields and Secret are digests of what was sent. See Options.
	Fields uint64
	Secret uint16

	LoggedIn bool
	Proof    string // the page that proved the login; empty if only the answer to the form did
	Served   bool   // the site has given a page of the crawl under this login
}

// Encode is the inverse of [Decode].
func (r *Record) Encode() []byte {
	b := pack.Int(pack.Int(pack.Int(nil, int64(r.Tries)), int64(r.Fields)), int64(r.Secret))
	return pack.Bool(pack.Bool(pack.Text(pack.Text(b, r.Answer), r.Proof), r.LoggedIn), r.Served)
}

// Decode reads a stored Record.
func Decode(value []byte) (Record, error) {
	r := pack.Reader{Rest: value}
	record := Record{
		Tries: int(r.Int()), Fields: uint64(r.Int()), Secret: uint16(r.Int()),
		Answer: r.Text(), Proof: r.Text(), LoggedIn: r.Bool(), Served: r.Bool(),
	}
	return record, r.Err
}
