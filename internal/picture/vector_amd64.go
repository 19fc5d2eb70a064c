package picture

import "golang.org/x/sys/cpu"

func blend(dst, src []byte, stride int, weights []int32) {
	if !cpu.X86.HasAVX2 || len(dst) < 32 {
		blendPlain(dst, src, stride, weights)
		return
	}
	_ = src[(len(weights)-1)*stride+len(dst)-1]
	blendAVX2(dst, src, stride, weights)
}

func paintBlock(dst []byte, stride int, block *[64]int32) {
	if !cpu.X86.HasAVX2 {
		paintBlockPlain(dst, stride, block)
		return
	}
	paintBlockAVX2(&dst[0], stride, block)
}

//go:noescape
func blendAVX2(dst, src []byte, stride int, weights []int32)

//go:noescape
func paintBlockAVX2(dst *byte, stride int, block *[64]int32)
