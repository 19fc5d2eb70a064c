package cpu

// Go itself needs NEON, so every arm64 that runs this has it.
var vectorSets = []*instructionSet{
	{4, "neon", true, 16, [2]func(*tile){tileNEONF32, tileNEONBF16}},
}
