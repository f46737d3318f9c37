package redact

import (
	"strings"
	"testing"
)

func TestEverySpellingIsReplaced(t *testing.T) {
	const secret = `é's a/b+"c"😀&`
	for writer, spelling := range map[string]string{
		"plain text":         secret,
		"Django's templates": `é&#x27;s a/b+&quot;c&quot;😀&amp;`,
		"PHP's htmlentities": `&eacute;&#039;s a/b+&quot;c&quot;😀&amp;`,
		"PHP's json_encode":  `\u00e9's a\/b+\"c\"\ud83d\ude00&`,
		"ASP.NET's JSON":     `\u00E9\u0027s a/b\u002B\u0022c\u0022\uD83D\uDE00\u0026`,
		"a script":           `\xe9\'s a/b+"c"😀\x26`,
		"a form":             `%C3%A9%27s+a%2Fb%2B%22c%22%F0%9F%98%80%26`,
		"encodeURIComponent": `%c3%a9's%20a%2fb%2b%22c%22%f0%9f%98%80%26`,
		"Latin-1":            "\xe9's a/b+\"c\"&#128512;&amp;",
	} {
		if got := InPage("100% "+spelling+spelling+` \u12 %`, "pw", secret); got != `100% REDACTEDREDACTED \u12 %` {
			t.Errorf("%s: got %s", writer, got)
		}
	}
}

func TestAShortSecretIsReplacedWhereItIsLabelled(t *testing.T) {
	for _, text := range []string{
		`Your password is X.`, `<th>Password:</th> <td class=a><code>X</code>`, `{"userPassword": "X"}`, `{\"pin\":\"X\"}`, `/a?user[code]=X&b`,
		`Set-Cookie: remember_pw=X; Path=/`, `<input type="password" id="a" value="X">`, `<input value='X' name='user[code]'>`,
		`<a href="/admin/">admin</a> has the passcode X`, `Password: administrator`, `<a href=/p>Change password</a><a href=admin>admin</a>`,
		`<input name=role value=admin><input name=password>`, `spin admin`, `/password/admin`,
	} {
		if got, want := InPage(strings.ReplaceAll(text, "X", "admin"), "user[code]", "admin"), strings.ReplaceAll(text, "X", "REDACTED"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestBackslashesAreReadAsJSONReadsThem(t *testing.T) {
	for _, c := range []struct{ text, secret, want string }{
		{`"corp\\hunter-22"`, "hunter-22", `"corp\\REDACTED"`},
		{`"\\\\hunter-22"`, `\hunter-22`, `"\\REDACTED"`},
		{`"one\ttwo\r\nthree"`, "one\ttwo\r\nthree", `"REDACTED"`},
	} {
		if got := Everywhere(c.text, c.secret); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}
