package partition

import (
	"fmt"
	"testing"
)

func TestHostsThatLeaveFreeTheirRoom(t *testing.T) {
	const hosts, staying = 1000, 10
	s := New(0)
	name := func(i int) string { return fmt.Sprintf("host%d.domain%d.test", i, i%100) }
	for i := range hosts {
		s.AddHost(name(i)).Residence.Dormant = i >= staying
	}
	s.DropDormant()
	if cap(s.Hosts) > 2*staying || len(s.byName) != staying || len(s.domains) != staying {
		t.Errorf("room for %d hosts, with %d names and %d domains", cap(s.Hosts), len(s.byName), len(s.domains))
	}
	for i := range staying {
		if h := s.Host(name(i)); h == nil || h.Domain != s.AddHost("new."+name(i)).Domain {
			t.Errorf("%s is lost, or does not share its domain with a new host", name(i))
		}
	}
}
