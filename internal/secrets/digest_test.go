package secrets

import (
	"testing"

	"github.com/troupe-crawler/troupe/internal/settings"
)

func TestTheDigestFollowsTheSecretAndNotItsName(t *testing.T) {
	of := func(password string) uint16 {
		t.Setenv("PASSWORD", password)
		return NewDigester()(&settings.Host{Match: "a.test", Username: "ann", Password: "env:PASSWORD"})
	}
	if old, same, changed, unset := of("old"), of("old"), of("new"), of(""); old == 0 || same != old || changed == old || unset != 0 {
		t.Errorf("old %d, same %d, changed %d, unset %d", old, same, changed, unset)
	}
}
