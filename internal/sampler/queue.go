package sampler

import (
	"slices"

	"pathfinder/internal/model"
	"pathfinder/kernels"
)

// queue is the state of one Run: who waits, and who holds which part of the cache.
type queue struct {
	*Sampler
	requests []Request
	samples  [][]Sample

	request, sample        int     // the next to admit
	latest                 *prompt // that request's, once it has one
	fresh                  []*prompt
	active                 []active
	freePrompts, freeSlots []int32 // the first rows of unused regions

	batch             model.Batch
	tokens, banning   []int32
	uniform, logProbs []float32
}

type prompt struct {
	Request
	row        int32
	position   int // of its last token
	unfinished int
}

type active struct {
	*Sample
	prompt *prompt
	stream kernels.Stream
	row    int32
}

func (s *Sampler) newQueue(requests []Request) *queue {
	slots := s.capacity.Slots
	q := &queue{
		Sampler: s, requests: requests,
		tokens: make([]int32, slots), banning: make([]int32, slots), uniform: make([]float32, slots), logProbs: make([]float32, slots),
	}
	for _, r := range requests {
		q.samples = append(q.samples, make([]Sample, len(r.Streams)))
	}
	for i := range s.prompts {
		q.freePrompts = append(q.freePrompts, int32(i*s.promptRows))
	}
	for i := range slots {
		q.freeSlots = append(q.freeSlots, int32(s.prompts*s.promptRows+i*s.slotRows))
	}
	return q
}

func pop(rows *[]int32) int32 {
	last := (*rows)[len(*rows)-1]
	*rows = (*rows)[:len(*rows)-1]
	return last
}

// admit starts waiting samples, in order, while there is room.
func (q *queue) admit() {
	for q.request < len(q.requests) && len(q.freeSlots) > 0 {
		r := q.requests[q.request]
		if q.sample == len(r.Streams) {
			q.request, q.sample = q.request+1, 0
			continue
		}
		if q.sample == 0 {
			if len(q.freePrompts) == 0 {
				return
			}
			q.latest = &prompt{Request: r, row: pop(&q.freePrompts), unfinished: len(r.Streams)}
			q.fresh = append(q.fresh, q.latest)
		}
		q.active = append(q.active, active{&q.samples[q.request][q.sample], q.latest, r.Streams[q.sample], pop(&q.freeSlots)})
		q.sample++
	}
}

// retire frees what the finished samples hold, and returns their number.
func (q *queue) retire() int {
	before := len(q.active)
	q.active = slices.DeleteFunc(q.active, func(a active) bool {
		if !a.Stopped && len(a.Tokens) < min(q.MaxTokens, q.model.Context-len(a.prompt.Prompt.Tokens)) {
			return false
		}
		q.freeSlots = append(q.freeSlots, a.row)
		if a.prompt.unfinished--; a.prompt.unfinished == 0 {
			q.freePrompts = append(q.freePrompts, a.prompt.row)
		}
		return true
	})
	return before - len(q.active)
}
