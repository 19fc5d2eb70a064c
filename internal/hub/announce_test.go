package hub

import "testing"

func TestARunFetchesTheCommitInItsKey(t *testing.T) {
	h := serve(t, tinyModel())
	glanced, whole, err := Glance(t.Context(), modelID, firstCommit)
	if err != nil || whole || !exists(glanced+"/"+configName) || exists(glanced+"/"+weights) {
		t.Fatalf("a glance gave %s, %v, %v", glanced, whole, err)
	}
	h.change(func() { h.refs["main"], h.commits[secondCommit] = secondCommit, tinyModel() })
	if dir, err := ModelAt(t.Context(), modelID, firstCommit, t.Logf); dir != glanced || !exists(dir+"/"+weights) {
		t.Fatalf("got %s, %v", dir, err)
	}
	h.take()
	_, whole, _ = Glance(t.Context(), modelID, firstCommit)
	if _, err := ModelAt(t.Context(), modelID, firstCommit, t.Logf); err != nil || !whole || len(h.take()) > 0 {
		t.Errorf("a cached model is asked about again: %v, %v", whole, err)
	}
}
