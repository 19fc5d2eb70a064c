package llm

// KeyVariable implements [stage.Keyed].
func (b *Block) KeyVariable() string { return b.keyVariable() }
