package cli

import (
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/seeds"
)

func TestALongListComesBackWholeAndInOrder(t *testing.T) {
	var list longList
	defer list.file.Close()
	var want, got []model.Task
	for n := range 5 {
		want = append(want, model.Task{ID: strconv.Itoa(n), Body: strings.Repeat("x", seeds.PieceBytes/2), Data: model.Data(`{"a":"<"}`), Headers: map[string]string{"A": "b"}})
		list.addTask(want[n])
	}
	err := list.each(func(piece api.Addition) error {
		if !piece.Listed || len(piece.Tasks) > 2 {
			t.Errorf("a piece has %d tasks, and Listed is %v", len(piece.Tasks), piece.Listed)
		}
		got = append(got, piece.Tasks...)
		return nil
	})
	if err != nil || list.err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%d tasks came back: %v, %v", len(got), list.err, err)
	}
}
