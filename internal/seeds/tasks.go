package seeds

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/troupe-crawler/troupe/internal/disksort"
	"github.com/troupe-crawler/troupe/internal/model"
)

// maxTaskLine has room for the largest body with every byte escaped.
const maxTaskLine = 8 << 20

// idMemory is how many bytes of ids ReadTasks keeps in memory. More go to a temporary file.
const idMemory = 8 << 20

// ReadTasks calls visit with each task of a file that has one JSON task a line,
// normalised. It skips blank lines and lines that start with "#". It streams, so an
// error can follow some tasks, or all of them. name is for messages.
func ReadTasks(r io.Reader, name string, visit func(model.Task)) error {
	ids := disksort.New("", idMemory)
	defer ids.Close()
	var use []byte
	lines := newLines(r, maxTaskLine)
	for line, ok := lines.next(); ok; line, ok = lines.next() {
		line = trim(line)
		if line == "" || line[0] == '#' {
			continue
		}
		task, err := decodeTask(line)
		if err != nil {
			return fmt.Errorf("%s: line %d: %w", name, lines.number, err)
		}
		use = idUse{task.ID, lines.number, hashRequest(&task)}.append(use[:0])
		if err := ids.Add(use); err != nil {
			return err
		}
		visit(task)
	}
	if err := cmp.Or(lines.err, checkIDs(ids)); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// idUse is a line's use of an id. Encoded, uses sort by id and then by line.
type idUse struct {
	id      string
	line    int
	request string // its hash
}

func (u idUse) append(b []byte) []byte {
	b = append(binary.BigEndian.AppendUint32(b, uint32(len(u.id))), u.id...)
	return append(binary.BigEndian.AppendUint64(b, uint64(u.line)), u.request...)
}

func decodeIDUse(b []byte) idUse {
	end := 4 + binary.BigEndian.Uint32(b)
	return idUse{string(b[4:end]), int(binary.BigEndian.Uint64(b[end:])), string(b[end+8:])}
}

// checkIDs fails if two different requests have one id. Only one task of an id is
// ever sent, so the other request would be lost.
func checkIDs(uses *disksort.Sorter) error {
	var first idUse
	return uses.Each(func(encoded []byte) error {
		switch use := decodeIDUse(encoded); {
		case use.id != first.id:
			first = use
		case use.request != first.request:
			return fmt.Errorf("line %d: the id %q belongs to another request, on line %d", use.line, use.id, first.line)
		}
		return nil
	})
}

// PieceBytes is how much of a long list is kept in memory at a time, counted by [SizeOf].
const PieceBytes = 2 << 20

// SizeOf estimates the bytes that a task takes in a queue. A seed is a task with only a URL.
func SizeOf(t *model.Task) int {
	size := 64 + 2*len(t.URL) + len(t.ID) + len(t.Body) + len(t.Data) + len(t.Token)
	for _, fields := range [...]map[string]string{t.Headers, t.Cookies} {
		for name, value := range fields {
			size += len(name) + len(value)
		}
	}
	return size
}

func decodeTask(line string) (model.Task, error) {
	const form = `write one whole JSON object a line, such as {"url": "https://example.com/"}`
	var task model.Task
	if !utf8.ValidString(line) {
		return task, errEncoding
	}
	if line[0] != '{' {
		return task, errors.New("not a task; " + form)
	}
	decoder := json.NewDecoder(strings.NewReader(line))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&task)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return task, fmt.Errorf("%s: found a JSON %s where %s belongs", wrong.Field, wrong.Value, describe(wrong.Type.Kind()))
	}
	switch {
	case err != nil && strings.HasPrefix(err.Error(), "json: unknown field"):
		return task, fmt.Errorf(`%s; put values of your own under "data"`, strings.TrimPrefix(err.Error(), "json: "))
	case err != nil:
		return task, fmt.Errorf("not valid JSON (%w); %s", err, form)
	case decoder.InputOffset() < int64(len(line)):
		return task, errors.New("there is more after the task; " + form)
	}
	return Normalize(task)
}

func describe(kind reflect.Kind) string {
	switch kind {
	case reflect.Map:
		return "an object"
	case reflect.Int:
		return "a whole number"
	case reflect.Bool:
		return "true or false"
	default:
		return "a string in quotes"
	}
}
