package cpu

import "golang.org/x/sys/cpu"

var vectorSets = []*instructionSet{
	{16, "avx512bf16", cpu.X86.HasAVX512 && cpu.X86.HasAVX512BF16, 64, [2]func(*tile){tileAVX512F32, tileAVX512Dot}},
	{16, "avx512", cpu.X86.HasAVX512, 64, [2]func(*tile){tileAVX512F32, tileAVX512BF16}},
	{8, "avx2", cpu.X86.HasAVX2 && cpu.X86.HasFMA, 16, [2]func(*tile){tileAVX2F32, tileAVX2BF16}},
}
