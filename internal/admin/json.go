package admin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"unicode/utf8"

	"github.com/troupe-crawler/troupe/internal/api"
)

const maxBody = 4 << 20

// problem is the body of every error.
type problem struct {
	Error string `json:"error"`
}

// endpoint is a handler with the types that it reads and writes, which a test
// compares with openapi.json.
type endpoint struct {
	handler      http.HandlerFunc
	body, answer reflect.Type
}

// withAnswer serves what f returns.
func withAnswer[Answer any](f func(*http.Request) (Answer, error)) endpoint {
	return endpoint{answer: reflect.TypeFor[Answer](), handler: func(w http.ResponseWriter, r *http.Request) {
		answer, err := f(r)
		respond(w, answer, err)
	}}
}

// withBody hands the request's body to f, and serves what it returns.
func withBody[Body, Answer any](f func(*http.Request, Body) (Answer, error)) endpoint {
	return endpoint{body: reflect.TypeFor[Body](), answer: reflect.TypeFor[Answer](), handler: func(w http.ResponseWriter, r *http.Request) {
		var body Body
		if err := decode(w, r, &body); err != nil {
			fail(w, err)
			return
		}
		answer, err := f(r, body)
		respond(w, answer, err)
	}}
}

// withNoContent serves a change that has no arguments and no answer. It still reads the
// body: a pause sent with {"host": …} must not pause the whole crawl.
func withNoContent(f func(*http.Request) error) endpoint {
	return endpoint{handler: func(w http.ResponseWriter, r *http.Request) {
		err := decode(w, r, &struct{}{})
		if err == nil {
			err = f(r)
		}
		if err != nil {
			fail(w, err)
			return
		}
		w.WriteHeader(http.StatusNoContent)
	}}
}

// decode reads at most one JSON value, whatever the Content-Type, since curl -d
// calls everything a form.
func decode[Body any](w http.ResponseWriter, r *http.Request, body *Body) error {
	if r.ContentLength > maxBody {
		return &http.MaxBytesError{Limit: maxBody}
	}
	text, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err != nil {
		return fmt.Errorf("%w: reading the body: %w", api.ErrInvalid, err)
	}
	// The decoder would replace bad bytes in silence, and so queue another URL.
	if !utf8.Valid(text) {
		return fmt.Errorf("%w: the body is not UTF-8", api.ErrInvalid)
	}
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(text, []byte("\uFEFF"))))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(body); err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("%w: the body is not the JSON that %s/openapi.json describes: %w", api.ErrInvalid, apiRoot, err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return fmt.Errorf("%w: the body holds more than one JSON value", api.ErrInvalid)
	}
	return nil
}

func respond[Answer any](w http.ResponseWriter, answer Answer, err error) {
	if err != nil {
		fail(w, err)
		return
	}
	write(w, http.StatusOK, answer)
}

func fail(w http.ResponseWriter, err error) {
	var tooLarge *http.MaxBytesError
	switch {
	case errors.As(err, &tooLarge):
		w.Header().Set("Connection", "close") // or the server would read the rest first
		refuse(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is larger than %d MiB; send it in parts", maxBody>>20))
	case errors.Is(err, api.ErrInvalid):
		refuse(w, http.StatusBadRequest, err.Error())
	case errors.Is(err, api.ErrNotFound):
		refuse(w, http.StatusNotFound, err.Error())
	case errors.Is(err, context.DeadlineExceeded):
		refuse(w, http.StatusGatewayTimeout, "the crawl did not answer in time: "+err.Error())
	default:
		refuse(w, http.StatusServiceUnavailable, err.Error())
	}
}

func notFound(w http.ResponseWriter, _ *http.Request) {
	refuse(w, http.StatusNotFound, "no such route; "+apiRoot+"/openapi.json lists those of the API")
}

func refuse(w http.ResponseWriter, code int, message string) {
	write(w, code, problem{Error: message})
}

func write[Answer any](w http.ResponseWriter, code int, answer Answer) {
	text, err := encode(answer)
	if err != nil {
		code = http.StatusInternalServerError
		text, _ = encode(problem{Error: err.Error()})
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_, _ = w.Write(text)
}

// encode leaves <, > and & alone, so that URLs stay readable and a task's data
// keeps its bytes. No browser takes the answer for HTML: it is sent with nosniff.
func encode[T any](value T) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return text.Bytes(), err
}
