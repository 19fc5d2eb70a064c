// Package weights plans a network's parameters in one block of memory, under
// the names that its files give them, and fills them from safetensors.
package weights

import (
	"iter"

	"pathfinder/kernels"
)

// Param is a tensor of weights.
type Param struct {
	Value kernels.Tensor
	// Grad is added to by a backward pass. It is left out unless a trainer sets it.
	Grad kernels.Tensor
	// Vector marks gains and biases, which have one row and no weight decay.
	Vector bool
	Layout []Piece
}

// Piece is a run of a parameter's rows, or of a vector's columns, that files
// hold under a name of its own.
type Piece struct {
	Name        string
	Start, Size int
	// Shape is the file's, where that is not the piece's own. Its later axes are
	// joined into columns, and rows and columns that it lacks are zeros.
	Shape []int
}

// Stack places pieces one after another.
func Stack(pieces []Piece) []Piece {
	for i := 1; i < len(pieces); i++ {
		pieces[i].Start = pieces[i-1].Start + pieces[i-1].Size
	}
	return pieces
}

// Rows returns the piece's rows of t.
func (p Piece) Rows(t kernels.Tensor) kernels.Tensor { return t.Slice(p.Start, p.Size) }

// Columns returns the piece's columns of t.
func (p Piece) Columns(t kernels.Tensor) kernels.Tensor { return t.Columns(p.Start, p.Size) }

// Pieces cuts t, which is p's Value or Grad, into the tensors that files hold, by name.
func (p *Param) Pieces(t kernels.Tensor) iter.Seq2[string, kernels.Tensor] {
	return func(yield func(string, kernels.Tensor) bool) {
		for _, piece := range p.Layout {
			if !yield(piece.Name, p.cut(piece, t)) {
				return
			}
		}
	}
}

func (p *Param) cut(piece Piece, t kernels.Tensor) kernels.Tensor {
	if p.Vector {
		return piece.Columns(t)
	}
	return piece.Rows(t)
}

// Set is the parameters in one block of memory.
type Set struct {
	Block     kernels.Block
	List      []*Param
	precision kernels.DType
}

// NewSet returns a set with nothing planned yet.
func NewSet(precision kernels.DType) *Set {
	return &Set{Block: kernels.Block{Use: kernels.Weights}, precision: precision}
}

// Matrix plans a parameter whose rows are the pieces.
func (s *Set) Matrix(cols int, pieces ...Piece) *Param {
	last := Stack(pieces)[len(pieces)-1]
	p := &Param{Value: s.Block.New(s.precision, last.Start+last.Size, cols), Layout: pieces}
	s.List = append(s.List, p)
	return p
}

// Vector plans a parameter whose columns are the pieces.
func (s *Set) Vector(pieces ...Piece) *Param {
	p := s.Matrix(1, pieces...)
	p.Value, p.Vector = p.Value.Reshape(1, p.Value.Rows), true
	return p
}

// Stored is a tensor as a file holds it.
type Stored struct {
	Name   string
	Shape  []int
	Tensor kernels.Tensor
}

// Stored lists every piece of every parameter.
func (s *Set) Stored() (all []Stored) {
	for _, p := range s.List {
		for _, piece := range p.Layout {
			t, shape := p.cut(piece, p.Value), piece.Shape
			switch {
			case shape != nil:
			case p.Vector:
				shape = []int{t.Cols}
			default:
				shape = []int{t.Rows, t.Cols}
			}
			all = append(all, Stored{piece.Name, shape, t})
		}
	}
	return all
}
