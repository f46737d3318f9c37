package seeds

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/troupe-crawler/troupe/internal/model"
)

// maxTaskLine has room for the largest body with every byte escaped.
const maxTaskLine = 8 << 20

// ReadTasks reads one JSON task a line, and normalises each. It skips blank lines
// and lines that start with "#". name is for messages.
func ReadTasks(r io.Reader, name string) ([]model.Task, error) {
	type use struct {
		line    int
		request string
	}
	var tasks []model.Task
	ids := map[string]use{}
	lines := newLines(r, maxTaskLine)
	for line, ok := lines.next(); ok; line, ok = lines.next() {
		line = trim(line)
		if line == "" || line[0] == '#' {
			continue
		}
		task, err := decodeTask(line)
		if err != nil {
			return nil, fmt.Errorf("%s: line %d: %w", name, lines.number, err)
		}
		// Only one task of an id is ever sent, so the other request would be lost.
		request := hashRequest(&task)
		if first, used := ids[task.ID]; used && first.request != request {
			return nil, fmt.Errorf("%s: line %d: the id %q belongs to another request, on line %d", name, lines.number, task.ID, first.line)
		}
		ids[task.ID] = use{lines.number, request}
		tasks = append(tasks, task)
	}
	if lines.err != nil {
		return nil, fmt.Errorf("%s: %w", name, lines.err)
	}
	return tasks, nil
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
