package dataset

import "testing"

func TestAHeadHasTheShardsOfItsRows(t *testing.T) {
	m := Manifest{Shards: []File{{Rows: 2}, {Rows: 3}, {Rows: 1}}}
	for rows, want := range []int{3, 1, 1, 2, 2, 2, 3, 3} {
		if got := len(m.Head(rows).Shards); got != want {
			t.Errorf("%d rows: got %d shards, want %d", rows, got, want)
		}
	}
}
