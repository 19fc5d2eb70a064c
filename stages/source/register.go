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
	id      [2]uint32 // zero in a free slot
	content uint32
}

var registerSeed = maphash.MakeSeed()

// admit settles a row's id, and reports false if the same row came before. Each
// model's responses have ids of their own.
func (r *register) admit(row *Row) bool {
	content := binary.BigEndian.Uint32(row.digest[len(row.digest)-4:])
	for {
		hash := maphash.String(registerSeed, row.ID)
		if row.Added != nil {
			hash += 3 * maphash.String(registerSeed, row.Model)
		}
		claimed := slot{[2]uint32{uint32(hash>>32) | 1, uint32(hash)}, content}
		switch holder, fresh := r.parts[uint8(hash>>40)].claim(claimed); {
		case fresh:
			return true
		case holder == claimed:
			return false
		}
		row.ID += "~" + hex.EncodeToString(row.digest[:6])
	}
}

// claim returns the slot that holds an id, which is s if none did.
func (p *registerPart) claim(s slot) (holder slot, fresh bool) {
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
	return *at, fresh
}

func (p *registerPart) find(id [2]uint32) *slot {
	for i := int(uint64(id[1]) * uint64(len(p.slots)) >> 32); ; i++ {
		if i == len(p.slots) {
			i = 0
		}
		if s := &p.slots[i]; s.id == id || s.id[0] == 0 {
			return s
		}
	}
}
