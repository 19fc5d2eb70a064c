package source

import (
	"fmt"
	"hash/maphash"
)

// register gives each distinct row of a source an id of its own. It is all that a
// reading remembers of a row, so it is a table of its own making: Go's map would
// take twice the memory.
type register struct {
	parts  [1 << 8]registerPart // so that growing copies little at once
	warmed uint32               // keeps the compiler from dropping the reads of warm
}

type registerPart struct {
	slots []slot
	used  int
}

// slot is the hash of an id, and of the row that has it. Two rows are confused only
// if their ids are the same and these 32 bits are too.
type slot struct {
	id      idHash // zero in a free slot
	content uint32
}

type idHash [2]uint32

var registerSeed = maphash.MakeSeed()

// hashID gives each model's responses ids of their own.
func hashID(id, model string) idHash {
	hash := maphash.String(registerSeed, id)
	if model != "" {
		hash += 3 * maphash.String(registerSeed, model)
	}
	return idHash{uint32(hash>>32) | 1, uint32(hash)}
}

func slotOf(row *Row) slot {
	var model string
	if row.Added != nil {
		model = row.Model
	}
	return slot{hashID(row.ID, model), uint32(row.content.Hi)}
}

// admit settles a row's id, and reports false if the same row came before.
func (r *register) admit(row *Row, claimed slot, shared owners) bool {
	for ; ; claimed = slotOf(row) {
		if owner, isShared := shared[claimed.id]; !isShared || owner == claimed.content || r.holds(claimed) {
			if holder, fresh := r.claim(claimed); *holder == claimed {
				return fresh
			}
		}
		row.ID += fmt.Sprintf("~%012x", row.content.Lo>>16)
	}
}

func (r *register) part(id idHash) *registerPart { return &r.parts[uint8(id[0]>>8)] }

// holds reports whether an id is this row's already, as from an earlier file.
func (r *register) holds(s slot) bool {
	p := r.part(s.id)
	return p.used > 0 && *p.find(s.id) == s
}

// claim returns the slot that holds an id, which is s if none did. It is valid until the next claim.
func (r *register) claim(s slot) (holder *slot, fresh bool) {
	p := r.part(s.id)
	if 4*p.used >= 3*len(p.slots) {
		old := p.slots
		p.slots = make([]slot, len(old)+len(old)/2+16)
		for _, s := range old {
			if s.id[0] != 0 {
				*p.find(s.id) = s
			}
		}
	}
	at := p.find(s.id)
	if fresh = at.id[0] == 0; fresh {
		*at, p.used = s, p.used+1
	}
	return at, fresh
}

// warm fetches the slots of n ids that are about to be claimed. Its reads overlap,
// while each claim would wait for memory on its own.
func (r *register) warm(n int, id func(i int) idHash) {
	for i := range n {
		id := id(i)
		if p := r.part(id); p.used > 0 {
			r.warmed += p.slots[p.home(id)].content
		}
	}
}

func (p *registerPart) home(id idHash) int { return int(uint64(id[1]) * uint64(len(p.slots)) >> 32) }

func (p *registerPart) find(id idHash) *slot {
	for i := p.home(id); ; i++ {
		if i == len(p.slots) {
			i = 0
		}
		if s := &p.slots[i]; s.id == id || s.id[0] == 0 {
			return s
		}
	}
}
