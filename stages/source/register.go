package source

import (
	"encoding/binary"
	"encoding/hex"
	"hash/maphash"
)

// register gives each distinct row of a source an id of its own. It is all that a
// reading remembers of a row, so it is a table of its own making: Go's map would
// take twice the memory.
type register struct {
	parts [1 << 8]registerPart // so that growing copies little at once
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
	return slot{hashID(row.ID, model), binary.BigEndian.Uint32(row.digest[len(row.digest)-4:])}
}

// admit settles a row's id, and reports false if the same row came before.
func (r *register) admit(row *Row, shared owners) bool {
	for {
		claimed := slotOf(row)
		if owner, isShared := shared[claimed.id]; !isShared || owner == claimed.content || r.holds(claimed) {
			if holder, fresh := r.claim(claimed); *holder == claimed {
				return fresh
			}
		}
		row.ID += "~" + hex.EncodeToString(row.digest[:6])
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
	if 8*p.used >= 7*len(p.slots) {
		old := p.slots
		p.slots = make([]slot, len(old)+len(old)/4+16)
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

func (p *registerPart) find(id idHash) *slot {
	for i := int(uint64(id[1]) * uint64(len(p.slots)) >> 32); ; i++ {
		if i == len(p.slots) {
			i = 0
		}
		if s := &p.slots[i]; s.id == id || s.id[0] == 0 {
			return s
		}
	}
}
