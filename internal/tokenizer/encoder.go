package tokenizer

// encoder collects the ids of one text, and reuses its scratch space from word to word.
type encoder struct {
	bpe     *bpe
	ids     []int32
	symbols []symbol
	queue   queue
}

// symbol is a token in a word's linked list. Once merged away, its id is none.
type symbol struct{ id, previous, next int32 }

func (e *encoder) token(id int32) { e.ids = append(e.ids, id) }

func (e *encoder) word(word []byte) {
	id, known := e.bpe.ids[string(word)]
	if known && (e.bpe.wholeWords || e.bpe.whole[id].Load()) {
		e.token(id)
		return
	}
	before := len(e.ids)
	if e.merge(word); known && len(e.ids) == before+1 && e.ids[before] == id {
		e.bpe.whole[id].Store(true)
	}
}

// merge starts from single bytes and applies the best merge until there is none.
// The queue keeps that from being quadratic in a long run, such as a gene.
func (e *encoder) merge(word []byte) {
	e.symbols = e.symbols[:0]
	for _, b := range word {
		if id := e.bpe.byteIDs[b]; id != none { // SmolLM2 lacks some bytes, and drops them
			at := int32(len(e.symbols))
			e.symbols = append(e.symbols, symbol{id, at - 1, at + 1})
			e.offer(at - 1)
		}
	}
	for len(e.queue) > 0 {
		e.apply(e.queue.pop())
	}
	for _, s := range e.symbols {
		if s.id != none {
			e.token(s.id)
		}
	}
}

// offer queues the merge of the symbol at a position with the next, if there is such a merge.
func (e *encoder) offer(at int32) {
	if at == none || int(e.symbols[at].next) == len(e.symbols) {
		return
	}
	parts := pair{e.symbols[at].id, e.symbols[e.symbols[at].next].id}
	if m, ok := e.bpe.merges[parts]; ok {
		e.queue.push(candidate{m, parts, at})
	}
}

func (e *encoder) apply(c candidate) {
	left := &e.symbols[c.at]
	if left.id != c.left || e.symbols[left.next].id != c.right {
		return // a better merge took one of the two
	}
	right := &e.symbols[left.next]
	left.id, left.next, right.id = c.id, right.next, none
	if int(left.next) < len(e.symbols) {
		e.symbols[left.next].previous = c.at
	}
	e.offer(left.previous)
	e.offer(c.at)
}

type candidate struct {
	merge
	pair
	at int32
}

func (c candidate) before(other candidate) bool {
	return c.rank < other.rank || c.rank == other.rank && c.at < other.at
}

// queue is a binary heap. container/heap would allocate for every candidate.
type queue []candidate

func (q *queue) push(c candidate) {
	h := append(*q, c)
	for i := len(h) - 1; i > 0 && h[i].before(h[(i-1)/2]); i = (i - 1) / 2 {
		h[i], h[(i-1)/2] = h[(i-1)/2], h[i]
	}
	*q = h
}

func (q *queue) pop() candidate {
	h := *q
	best, last := h[0], len(h)-1
	h[0] = h[last]
	for i, child := 0, 1; child < last; i, child = child, 2*child+1 {
		if child+1 < last && h[child+1].before(h[child]) {
			child++
		}
		if !h[child].before(h[i]) {
			break
		}
		h[i], h[child] = h[child], h[i]
	}
	*q = h[:last]
	return best
}
