package form

import (
	"io"
	"mime"
	"mime/multipart"
	"strings"
	"testing"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"

	"github.com/troupe-crawler/troupe/internal/wire"
)

const inputs = `<input name=user value=old><input type=password name=pw value=echo>`

func parsed(t *testing.T, page string) Page {
	t.Helper()
	root, err := html.Parse(strings.NewReader(page))
	if err != nil {
		t.Fatal(err)
	}
	return Page{Root: root, URL: "https://a.test/in/login?next=1", Charset: "utf-8"}
}

func TestFormsAreSentAsBrowsersSendThem(t *testing.T) {
	const here, filled = "https://a.test/in/login?next=1 ", "user=ann&pw=%C3%A9+%26"
	for _, c := range []struct{ why, page, selector, want string }{
		{"hidden values, and the right form", `<form><input name=q></form><form method=POST><input type=hidden name=t value="a&amp;b">` + inputs,
			"", "POST " + here + "t=a%26b&" + filled},
		{"not the form for signing up", `<form action=join>` + inputs + `<input name=again></form><form action=go>` + inputs, "", "GET https://a.test/in/go " + filled},
		{"a selector, and inputs that a script adds", `<form></form><form id=x method=post>`, "#x", "POST " + here + "pw=%C3%A9+%26&user=ann"},
		{"the first button only", `<base href=/b/><form>` + inputs + `<button type=button name=show></button>` +
			`<button name=do value=in formaction=s formmethod=post></button><input type=submit name=cancel>`, "", "POST https://a.test/b/s " + filled + "&do=in"},
		{"an image button", `<form>` + inputs + `<input type=image name=go>`, "", "GET " + here + filled + "&go.x=0&go.y=0"},
		{"choices", `<form>` + inputs + `<input type=checkbox name=a><input type=checkbox name=b checked><input type=radio name=c value=1>` +
			`<input type=radio name=c value=2 checked><select name=d><option disabled>x<option> y </select><select name=e><option>1<option selected value=z>` +
			"</select><textarea name=f>1\n2</textarea>", "", "GET " + here + filled + "&b=on&c=2&d=y&e=z&f=1%0D%0A2"},
		{"disabled controls", `<form>` + inputs + `<input name=a disabled><fieldset disabled><input name=b></fieldset>`, "", "GET " + here + filled},
		{"controls outside their form", `<input name=t value=1 form=f><form id=f>` + inputs + `<input name=x form=g></form>`, "", "GET " + here + "t=1&" + filled},
		{"a form between a table's rows", `<table><form method=post><tr><td>` + inputs + `</table>`, "", "POST " + here + filled},
		{"another charset", `<form accept-charset=latin1>` + inputs, "", "GET " + here + "user=ann&pw=%E9+%26"},
		{"other names", `<form><input name=email><input type=hidden name=t>`, "", `none of its forms has the inputs ["pw" "user"]; they have [["email"]]`},
		{"a script's form", `<form action="javascript:go()">` + inputs, "", "only a script"},
	} {
		var selector cascadia.Matcher
		if c.selector != "" {
			selector = cascadia.MustCompile(c.selector)
		}
		f, err := Find(parsed(t, c.page), selector, map[string]string{"user": "ann", "pw": ""})
		if err != nil {
			if !strings.HasPrefix(err.Error(), c.want) {
				t.Errorf("%s: %v", c.why, err)
			}
			continue
		}
		data, _ := Encode(f, map[string]string{"pw": "é &"})
		if got := map[bool]string{true: "POST ", false: "GET "}[f.Post] + f.Action + " " + data; got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.why, got, c.want)
		}
	}
}

func TestMultipartForm(t *testing.T) {
	f := &wire.LoginForm{Post: true, Enctype: "multipart/form-data", Fields: []*wire.LoginField{{Name: "pw"}}}
	data, contentType := Encode(f, map[string]string{"pw": "a&b"})
	_, parameters, _ := mime.ParseMediaType(contentType)
	part, err := multipart.NewReader(strings.NewReader(data), parameters["boundary"]).NextPart()
	if err != nil {
		t.Fatal(err)
	}
	if value, _ := io.ReadAll(part); part.FormName() != "pw" || string(value) != "a&b" {
		t.Errorf("%s is %q", part.FormName(), value)
	}
}

func TestWhatAPageSays(t *testing.T) {
	long := strings.Repeat("menu ", 50)
	for page, want := range map[string]string{
		`<title>Log in</title><p class="form-error"> Wrong <b>password</b></p>` + long: "Wrong password",
		`<title>Log in</title><script>x()</script>Locked`:                              "Locked",
		`<title>Log in</title><p class=error></p>` + long:                              "Log in",
	} {
		if got := Says(parsed(t, page).Root); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
