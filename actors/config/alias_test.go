package config

import (
	"testing"

	"github.com/troupe-crawler/troupe/actors/internal/aliastest"
)

func TestAliasesListTheirFields(t *testing.T) { aliastest.Check(t, ".") }
