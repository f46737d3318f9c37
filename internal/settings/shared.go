package settings

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
)

// Shared is the settings that all nodes of a cluster run by: the JSON value of each dotted key.
// It leaves out each node's own settings, whose fields have the tag "local", and all secrets.
type Shared map[string]json.RawMessage

// sharedKeys visits each field of a table and its subtables that is not tagged "local".
func sharedKeys(table reflect.Value, prefix string, visit func(key string, field reflect.Value)) {
	for i := range table.NumField() {
		tag := table.Type().Field(i).Tag
		switch key, field := prefix+tag.Get("toml"), table.Field(i); {
		case tag.Get("local") != "":
		case field.Kind() == reflect.Struct:
			sharedKeys(field, key+".", visit)
		default:
			visit(key, field)
		}
	}
}

// Share takes the settings that a cluster must agree on.
func Share(cfg Config) Shared {
	cfg.Hosts = slices.Clone(cfg.Hosts)
	for i := range cfg.Hosts {
		copySecrets(&cfg.Hosts[i], Host{})
	}
	cfg.Logins = withSecretsOf(cfg.Logins, nil)
	shared := Shared{}
	sharedKeys(reflect.ValueOf(cfg), "", func(key string, field reflect.Value) {
		if kind := field.Kind(); (kind == reflect.Slice || kind == reflect.Map) && field.Len() == 0 {
			field = reflect.Zero(field.Type()) // "include = []" is the same as no such line
		}
		shared[key], _ = json.Marshal(field.Interface()) // plain values
	})
	return shared
}

func copySecrets(to *Host, from Host) {
	to.SecretHeaders, to.Username, to.Password, to.Token = from.SecretHeaders, from.Username, from.Password, from.Token
}

// Apply returns one node's settings with the crawl's in place of its own. The crawl's may come
// from another release: a key that they lack keeps the node's value, and a key that
// this release does not know is ignored.
func (s Shared) Apply(own Config) (cfg Config, err error) {
	cfg = own
	sharedKeys(reflect.ValueOf(&cfg).Elem(), "", func(key string, field reflect.Value) {
		if value, ok := s[key]; ok && err == nil {
			field.SetZero()
			err = json.Unmarshal(value, field.Addr().Interface())
			if err != nil {
				err = fmt.Errorf("the cluster's %s: %w", key, err)
			}
		}
	})
	for i := range cfg.Hosts {
		if j := slices.IndexFunc(own.Hosts, func(h Host) bool { return h.Match == cfg.Hosts[i].Match }); j >= 0 {
			copySecrets(&cfg.Hosts[i], own.Hosts[j])
		}
	}
	cfg.Logins = withSecretsOf(cfg.Logins, own.Logins)
	return cfg, err
}

// Changes lists the keys of cfg that Apply would change. It is empty if cfg is what a node
// of this release should run by. Comparing hashes cannot tell that, since the settings of
// two releases differ in their keys.
func (s Shared) Changes(cfg Config) ([]string, error) {
	applied, err := s.Apply(cfg)
	if err != nil {
		return nil, err
	}
	return Share(cfg).Differences(Share(applied)), nil
}

// Unknown lists the keys in s that this release does not have.
func (s Shared) Unknown() (keys []string) {
	known := Share(Config{})
	for key := range s {
		if known[key] == nil {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// Encode gives the same bytes for the same settings.
func (s Shared) Encode() []byte {
	text, _ := json.Marshal(s) // its values are JSON already
	return text
}

// Hash is equal for equal settings.
func (s Shared) Hash() string { return shortHash(s.Encode()) }

// Digest returns a hash of each key's value, so that nodes can tell in which keys they differ.
func (s Shared) Digest() map[string]string {
	digest := map[string]string{}
	for key, value := range s {
		digest[key] = shortHash(value)
	}
	return digest
}

// Differences lists the keys whose values in other are not those in s.
func (s Shared) Differences(other Shared) (keys []string) {
	for key, value := range s {
		if string(value) != string(other[key]) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func shortHash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:8])
}
