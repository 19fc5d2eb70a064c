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

func convert(dst, luma, cb, cr []byte, m *matrix) {
	done := 0
	if cpu.X86.HasAVX2 && len(luma) >= 8 {
		done = len(luma) &^ 7
		convertAVX2(dst[:4*done], luma[:done], cb[:done], cr[:done], m)
	}
	convertPlain(dst[4*done:], luma[done:], cb[done:], cr[done:], m)
}

//go:noescape
func convertAVX2(dst, luma, cb, cr []byte, m *matrix)

//go:noescape
func blendAVX2(dst, src []byte, stride int, weights []int32)

//go:noescape
func paintBlockAVX2(dst *byte, stride int, block *[64]int32)
