package seeds

import (
	"reflect"
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/internal/model"
)

type pairs = map[string]string

func TestNormalize(t *testing.T) {
	got, err := Normalize(model.Task{Method: "post", URL: "A.com/s?z=%7e#f", Query: pairs{"q": "a b&", "é": ""}, Data: model.Data("{\n\"a\": 1}")})
	// Stored tasks are known by this id.
	want := model.Task{ID: "995a0212df20047d205d3640a35be2c7", Method: "POST", URL: "https://a.com/s?z=%7e&q=a+b%26&%C3%A9=", Data: model.Data(`{"a":1}`)}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestDifferentRequestsGetDifferentIDs(t *testing.T) {
	id := func(task model.Task) string {
		task.URL = "a.com/" + task.URL
		task, err := Normalize(task)
		if err != nil {
			t.Fatal(err)
		}
		return task.ID
	}
	seen := map[string]int{}
	for i, task := range []model.Task{
		{}, {Method: "POST"}, {URL: "x"}, {Body: "x"}, {Query: pairs{"a": "b"}}, {Cookies: pairs{"a": "b"}}, {Username: "x"}, {Token: "x"},
		{Headers: pairs{"a": "b"}}, {Headers: pairs{"ab": ""}}, {Headers: pairs{"a": "", "b": ""}},
	} {
		if other, same := seen[id(task)]; same {
			t.Errorf("tasks %d and %d share an id", other, i)
		}
		seen[id(task)] = i
	}
	if id(model.Task{Method: "get", Headers: pairs{"A": "b"}, Priority: 1}) != id(model.Task{Headers: pairs{"a": "b"}}) {
		t.Error("one request has two ids")
	}
}

func TestNormalizeRefuses(t *testing.T) {
	for want, task := range map[string]model.Task{
		"url is missing":                        {},
		"url: it has a user":                    {URL: "http://u:secret@a.com"},
		"method must":                           {Method: "GET / HTTP/1.1\r\n"},
		"CONNECT":                               {Method: "connect"},
		"headers: a name is empty":              {Headers: pairs{"": ""}},
		"cookies: a name is empty":              {Cookies: pairs{"": ""}},
		"headers: a name has the character ':'": {Headers: pairs{"X: secret": ""}},
		"the value of X":                        {Headers: pairs{"X": "secret\r\nY: 1"}},
		"content-length is up":                  {Headers: pairs{"content-length": "0"}},
		"twice":                                 {Headers: pairs{"A": "1", "a": "2"}},
		"cookies: a name has the character '='": {Cookies: pairs{"a=secret": ""}},
		`"a" has the character ';'`:             {Cookies: pairs{"a": "secret; b=1"}},
		`the value of "b"`:                      {Cookies: pairs{"b": "secret\n"}},
		`token has the character '\n'`:          {Token: "secret\n"},
		"not both":                              {Token: "secret", Username: "u"},
		"colon":                                 {Username: "u:secret"},
		"priority is 101":                       {Priority: 101},
		"priority is -101":                      {Priority: -101},
		"body has":                              {Body: strings.Repeat("x", maxBody+1)},
		"id has 201":                            {ID: strings.Repeat("x", 201)},
		"control characters":                    {ID: "a\nb"},
		"together":                              {Headers: pairs{"A": strings.Repeat("x", maxHead)}},
		"data is not valid JSON":                {Data: model.Data("{")},
	} {
		if task.URL == "" && want != "url is missing" {
			task.URL = "a.com"
		}
		if _, err := Normalize(task); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := Normalize(model.Task{URL: "a.com", ID: strings.Repeat("x", 200), Priority: -100, Body: strings.Repeat("x", maxBody)}); err != nil {
		t.Errorf("at the limits: %v", err)
	}
}

const tasksFile = "\ufeff" + `{"id": "one", "url": "a.com", "data": {"n": 12345678901234567890}}` + "\r\n\r\n# next\r\n" +
	` {"url": "http://b.org", "method": "put", "body": "x", "headers": {"A": "b"}, "query": {"c": "d"}}`

func TestReadTasks(t *testing.T) {
	tasks, err := allTasks(tasksFile)
	if err != nil || len(tasks) != 2 || string(tasks[0].Data) != `{"n":12345678901234567890}` || tasks[1].Method != "PUT" || tasks[1].URL != "http://b.org/?c=d" {
		t.Fatalf("got %+v, %v", tasks, err)
	}
	for line, want := range map[string]string{
		`{"url": "a.com", "header": {}}`:     `unknown field "header"`,
		`{"url": "a.com", "body": {"a": 1}}`: "body: found a JSON object where a string",
		`{"url": "a.com", "priority": "1"}`:  "whole number",
		`{"url": "a.com"} {"url": "b.com"}`:  "more after",
		`{"url": "a.com"`:                    "not valid JSON",
		`[{"url": "a.com"}]`:                 "one whole JSON object a line",
		`{"url": "ftp://a.com"}`:             "url: not an http",
		`{"url": "b.org", "id": "one"}`:      "another request, on line 1",
		`{"url": "a.com/caf` + "\xe9" + `"}`: "not UTF-8",
	} {
		_, err := allTasks(tasksFile[len("\ufeff"):] + "\n" + line)
		if err == nil || !strings.HasPrefix(err.Error(), "t.jsonl: line 5: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

func FuzzReadTasks(f *testing.F) {
	f.Add(tasksFile)
	f.Add(`{"url":"::1","cookies":{"a":"b"},"token":"t","priority":-3,"repeat":true,"data":null}`)
	f.Fuzz(func(t *testing.T, text string) {
		tasks, _ := allTasks(text)
		for _, task := range tasks {
			if again, err := Normalize(task); err != nil || !reflect.DeepEqual(again, task) {
				t.Fatalf("%+v becomes %+v, %v", task, again, err)
			}
			head := task.Method + task.URL + task.Token
			for _, fields := range []pairs{task.Headers, task.Cookies} {
				for name, value := range fields {
					head += name + value
				}
			}
			if strings.ContainsAny(head, "\r\n\x00") {
				t.Fatalf("%+v could split a request", task)
			}
		}
	})
}

func allTasks(text string) (tasks []model.Task, err error) {
	err = ReadTasks(strings.NewReader(text), "t.jsonl", func(task model.Task) { tasks = append(tasks, task) })
	return tasks, err
}
