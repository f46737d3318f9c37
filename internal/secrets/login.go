package secrets

import (
	"fmt"
	"maps"
	"slices"

	"github.com/troupe-crawler/troupe/internal/settings"
)

// LoginFields returns the values of a login's secret fields, by name.
func LoginFields(login *settings.Login) (map[string]string, error) {
	values := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(login.SecretFields)) {
		if login.SecretFields[name] == "" { // the table is the cluster's
			return nil, fmt.Errorf("login %q: a node's own file has no secret_fields.%s; give every node the [[login]] table", login.URL, name)
		}
		value, err := Read(login.SecretFields[name])
		if err != nil {
			return nil, fmt.Errorf("login %q: secret_fields.%s: %w", login.URL, name, err)
		}
		values[name] = value
	}
	return values, nil
}

// LoginDigest is like the function of [NewDigester], for a login's secret fields. Each call works it out anew.
func LoginDigest(login *settings.Login) uint16 {
	values, err := LoginFields(login)
	if err != nil || len(values) == 0 {
		return 0
	}
	return shortDigest(fmt.Sprintf("%q", values), fmt.Sprintf("troupe login as %q", login.Fields))
}
