#include "textflag.h"

// VDPBF16PS Z15, Z15, Zn, which the assembler lacks.
#define DOT(n) BYTE $0x62; BYTE $(0xd2-(n/8%2)*0x80-(n/16)*0x10); BYTE $0x06; BYTE $0x48; BYTE $0x52; BYTE $(0xc7+(n%8)*8)

#define FMA(x, a, b, c, d) VFMADD231PS x, x, a; VFMADD231PS x, x, b; VFMADD231PS x, x, c; VFMADD231PS x, x, d

// func dotAVX512(rounds int)
TEXT ·dotAVX512(SB), NOSPLIT, $0-8
	MOVQ rounds+0(FP), CX
	VZEROALL

loop:
	DOT(0); DOT(1); DOT(2); DOT(3); DOT(4); DOT(5)
	DOT(6); DOT(7); DOT(8); DOT(9); DOT(10); DOT(11)
	DOT(16); DOT(17); DOT(18); DOT(19); DOT(20); DOT(21)
	DOT(22); DOT(23); DOT(24); DOT(25); DOT(26); DOT(27)
	DECQ CX
	JNZ  loop
	VZEROUPPER
	RET

// func fmaAVX512(rounds int)
TEXT ·fmaAVX512(SB), NOSPLIT, $0-8
	MOVQ rounds+0(FP), CX
	VZEROALL

loop:
	FMA(Z15, Z0, Z1, Z2, Z3)
	FMA(Z15, Z4, Z5, Z6, Z7)
	FMA(Z15, Z8, Z9, Z10, Z11)
	DECQ CX
	JNZ  loop
	VZEROUPPER
	RET

// func fmaAVX2(rounds int)
TEXT ·fmaAVX2(SB), NOSPLIT, $0-8
	MOVQ rounds+0(FP), CX
	VZEROALL

loop:
	FMA(Y15, Y0, Y1, Y2, Y3)
	FMA(Y15, Y4, Y5, Y6, Y7)
	FMA(Y15, Y8, Y9, Y10, Y11)
	DECQ CX
	JNZ  loop
	VZEROUPPER
	RET

// func read(data []byte)
TEXT ·read(SB), NOSPLIT, $0-24
	MOVQ data_base+0(FP), SI
	MOVQ data_len+8(FP), DX
	SHRQ $2, DX
	LEAQ (SI)(DX*2), DI
	MOVQ DX, CX

loop:
	MOVQ (SI), R8
	MOVQ (SI)(DX*1), R9
	MOVQ (DI), R10
	MOVQ (DI)(DX*1), R11
	ADDQ $64, SI
	ADDQ $64, DI
	SUBQ $64, CX
	JG   loop
	RET
