package main

import (
	"strings"
	"testing"
	"time"
)

func TestTheBarsGrowWithTheRows(t *testing.T) {
	m := measurement{rows: 1_000_000, usage: usage{wall: 600 * time.Second, peakBytes: 600e6}, rerun: time.Second}
	if err := m.misses(); err != nil {
		t.Error(err)
	}
	m.rows = 100_000
	if err := m.misses(); err == nil || strings.Count(err.Error(), "the bar is") != 3 {
		t.Errorf("got %v", err)
	}
}
