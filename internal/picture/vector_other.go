//go:build !amd64

package picture

func blend(dst, src []byte, stride int, weights []int32) { blendPlain(dst, src, stride, weights) }

func paintBlock(dst []byte, stride int, block *[64]int32) { paintBlockPlain(dst, stride, block) }

func convert(dst, luma, cb, cr []byte, m *matrix) { convertPlain(dst, luma, cb, cr, m) }
