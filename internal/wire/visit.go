package wire

import "google.golang.org/protobuf/proto"

// DecodeVisit returns a stored Visit, or nil if data is empty or damaged. The URL is then fetched as if for the first time.
func DecodeVisit(data []byte) *Visit {
	v := new(Visit)
	if len(data) == 0 || proto.Unmarshal(data, v) != nil {
		return nil
	}
	return v
}
