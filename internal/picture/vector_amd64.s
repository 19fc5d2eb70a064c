// The plain loops of resize.go, colour.go and idct.go, on eight 32-bit lanes, with the same results.

#include "go_asm.h"
#include "textflag.h"

#define SPLAT(value, x, y) MOVL $(value), AX; VMOVD AX, x; VPBROADCASTD x, y

// Packing works within halves of a register; this puts its groups of four bytes back in order.
DATA order<>+0(SB)/8, $0x0703060205010400
GLOBL order<>(SB), RODATA|NOPTR, $8

// PACK clamps the 32 numbers in a, b, c and d to bytes, in a. Y15 holds the order.
#define PACK(a, b, c, d) VPACKSSDW b, a, a; VPACKSSDW d, c, c; VPACKUSWB c, a, a; VPERMD a, Y15, a

#define TAP(offset, sum) VPMOVZXBD offset(AX), Y5; VPMULLD Y4, Y5, Y5; VPADDD Y5, sum, sum

// func blendAVX2(dst, src []byte, stride int, weights []int32)
TEXT ·blendAVX2(SB), NOSPLIT, $0-80
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), R8
	MOVQ src_base+24(FP), SI
	MOVQ stride+48(FP), R9
	MOVQ weights_base+56(FP), R10
	MOVQ weights_len+64(FP), R11
	VPMOVZXBD order<>(SB), Y15
	SPLAT(1<<21, X14, Y14)
	SUBQ $32, R8
	XORQ BX, BX

run:
	CMPQ    BX, R8
	CMOVQGT R8, BX // the last run overlaps the one before it
	VMOVDQA Y14, Y0
	VMOVDQA Y14, Y1
	VMOVDQA Y14, Y2
	VMOVDQA Y14, Y3
	LEAQ    (SI)(BX*1), AX
	XORQ    CX, CX

tap:
	VPBROADCASTD (R10)(CX*4), Y4
	TAP(0, Y0)
	TAP(8, Y1)
	TAP(16, Y2)
	TAP(24, Y3)
	ADDQ R9, AX
	INCQ CX
	CMPQ CX, R11
	JLT  tap

	VPSRAD $22, Y0, Y0
	VPSRAD $22, Y1, Y1
	VPSRAD $22, Y2, Y2
	VPSRAD $22, Y3, Y3
	PACK(Y0, Y1, Y2, Y3)
	VMOVDQU Y0, (DI)(BX*1)
	CMPQ    BX, R8
	LEAQ    32(BX), BX
	JLT     run
	VZEROUPPER
	RET

// LEVEL turns a sum in 16-bit fixed point into a byte.
#define LEVEL(sum) VPSRAD $16, sum, sum; VPMAXSD Y14, sum, sum; VPMINSD Y15, sum, sum

// func convertAVX2(dst, luma, cb, cr []byte, m *matrix)
TEXT ·convertAVX2(SB), NOSPLIT, $0-104
	MOVQ dst_base+0(FP), DI
	MOVQ luma_base+24(FP), SI
	MOVQ luma_len+32(FP), CX
	MOVQ cb_base+48(FP), R8
	MOVQ cr_base+72(FP), R9
	MOVQ m+96(FP), BX
	VPBROADCASTD matrix_black(BX), Y5
	VPBROADCASTD matrix_y(BX), Y6
	VPBROADCASTD matrix_redCr(BX), Y7
	VPBROADCASTD matrix_greenCb(BX), Y8
	VPBROADCASTD matrix_greenCr(BX), Y9
	VPBROADCASTD matrix_blueCb(BX), Y10
	SPLAT(128, X11, Y11)
	SPLAT(1<<15, X12, Y12)
	SPLAT(0xff000000, X13, Y13)
	SPLAT(0, X14, Y14)
	SPLAT(255, X15, Y15)
	XORQ BX, BX

pixels:
	VPMOVZXBD (SI)(BX*1), Y0; VPSUBD Y5, Y0, Y0; VPMULLD Y6, Y0, Y0; VPADDD Y12, Y0, Y0
	VPMOVZXBD (R8)(BX*1), Y1; VPSUBD Y11, Y1, Y1
	VPMOVZXBD (R9)(BX*1), Y2; VPSUBD Y11, Y2, Y2
	VPMULLD Y8, Y1, Y3; VPMULLD Y9, Y2, Y4; VPADDD Y4, Y3, Y3; VPADDD Y0, Y3, Y3; LEVEL(Y3) // green
	VPMULLD Y7, Y2, Y2; VPADDD Y0, Y2, Y2; LEVEL(Y2)                                        // red
	VPMULLD Y10, Y1, Y1; VPADDD Y0, Y1, Y1; LEVEL(Y1)                                       // blue
	VPSLLD $8, Y3, Y3; VPSLLD $16, Y1, Y1; VPOR Y3, Y2, Y2; VPOR Y13, Y1, Y1; VPOR Y1, Y2, Y2
	VMOVDQU Y2, (DI)(BX*4)
	ADDQ    $8, BX
	CMPQ    BX, CX
	JLT     pixels
	VZEROUPPER
	RET

#define TIMES(value, in, out) SPLAT(value, X15, Y15); VPMULLD Y15, in, out

// BUTTERFLY leaves (even+odd)>>shift in sum, and (even-odd)>>shift in mirror.
#define BUTTERFLY(even, odd, shift, sum, mirror) \
	VPSUBD odd, even, Y15; VPADDD odd, even, even; VPSRAD $shift, even, sum; VPSRAD $shift, Y15, mirror

// PASS transforms the columns of the rows Y0 to Y7, in place.
#define PASS(shift, rounding) \
	VPADDD Y2, Y6, Y8; TIMES(4433, Y8, Y8); TIMES(6270, Y2, Y2); TIMES(-15137, Y6, Y6); \
	VPADDD Y8, Y2, Y2; VPADDD Y8, Y6, Y6; \
	SPLAT(rounding, X15, Y15); VPSLLD $13, Y0, Y0; VPADDD Y15, Y0, Y0; VPSLLD $13, Y4, Y4; \
	VPSUBD Y4, Y0, Y9; VPADDD Y4, Y0, Y8; \
	VPSUBD Y2, Y8, Y11; VPADDD Y2, Y8, Y8; VPSUBD Y6, Y9, Y10; VPADDD Y6, Y9, Y9; \
	VPADDD Y1, Y7, Y0; VPADDD Y3, Y5, Y2; VPADDD Y3, Y7, Y4; VPADDD Y1, Y5, Y6; VPADDD Y4, Y6, Y12; \
	TIMES(9633, Y12, Y12); TIMES(-7373, Y0, Y0); TIMES(-20995, Y2, Y2); TIMES(-16069, Y4, Y4); TIMES(-3196, Y6, Y6); \
	VPADDD Y12, Y4, Y4; VPADDD Y12, Y6, Y6; \
	TIMES(12299, Y1, Y12); VPADDD Y0, Y12, Y12; VPADDD Y6, Y12, Y12; \
	TIMES(25172, Y3, Y13); VPADDD Y2, Y13, Y13; VPADDD Y4, Y13, Y13; \
	TIMES(16819, Y5, Y14); VPADDD Y2, Y14, Y14; VPADDD Y6, Y14, Y14; \
	TIMES(2446, Y7, Y7); VPADDD Y0, Y7, Y7; VPADDD Y4, Y7, Y7; \
	BUTTERFLY(Y11, Y7, shift, Y3, Y4); BUTTERFLY(Y8, Y12, shift, Y0, Y7); \
	BUTTERFLY(Y9, Y13, shift, Y1, Y6); BUTTERFLY(Y10, Y14, shift, Y2, Y5)

// QUARTERS transposes four rows within each half of the registers.
#define QUARTERS(a, b, c, d, w, x, y, z) \
	VPUNPCKLDQ b, a, w; VPUNPCKHDQ b, a, b; VPUNPCKLDQ d, c, a; VPUNPCKHDQ d, c, d; \
	VPUNPCKHQDQ a, w, x; VPUNPCKLQDQ a, w, w; VPUNPCKLQDQ d, b, y; VPUNPCKHQDQ d, b, z

#define HALVES(upper, lower, left, right) VPERM2I128 $0x20, lower, upper, left; VPERM2I128 $0x31, lower, upper, right

#define TRANSPOSE \
	QUARTERS(Y0, Y1, Y2, Y3, Y8, Y9, Y10, Y11); QUARTERS(Y4, Y5, Y6, Y7, Y12, Y13, Y14, Y15); \
	HALVES(Y8, Y12, Y0, Y4); HALVES(Y9, Y13, Y1, Y5); HALVES(Y10, Y14, Y2, Y6); HALVES(Y11, Y15, Y3, Y7)

#define TAKE(offset, row) VMOVDQU offset(SI), row; VMOVDQU Y8, offset(SI)

#define STORE(x, y) \
	VMOVQ x, (DI); VPEXTRQ $1, x, (DI)(BX*1); LEAQ (DI)(BX*2), DI; VEXTRACTI128 $1, y, x; \
	VMOVQ x, (DI); VPEXTRQ $1, x, (DI)(BX*1); LEAQ (DI)(BX*2), DI

// func paintBlockAVX2(dst *byte, stride int, block *[64]int32)
TEXT ·paintBlockAVX2(SB), NOSPLIT, $0-24
	MOVQ  dst+0(FP), DI
	MOVQ  stride+8(FP), BX
	MOVQ  block+16(FP), SI
	VPXOR Y8, Y8, Y8
	TAKE(0, Y0)
	TAKE(32, Y1)
	TAKE(64, Y2)
	TAKE(96, Y3)
	TAKE(128, Y4)
	TAKE(160, Y5)
	TAKE(192, Y6)
	TAKE(224, Y7)
	PASS(11, 1<<10)
	TRANSPOSE
	PASS(18, 257<<17) // rounds, and adds 128
	TRANSPOSE
	VPMOVZXBD order<>(SB), Y15
	PACK(Y0, Y1, Y2, Y3)
	PACK(Y4, Y5, Y6, Y7)
	STORE(X0, Y0)
	STORE(X4, Y4)
	VZEROUPPER
	RET
