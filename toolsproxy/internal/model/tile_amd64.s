#include "textflag.h"

// With AVX2, the tile is in Y0 to Y11, two registers to a row, and a row of b is in Y12 and Y13.

#define LOAD(left, right) \
	VMOVUPS (AX), left    \
	VMOVUPS 32(AX), right \
	ADDQ    R8, AX

#define ADD(number, left, right) \
	VBROADCASTSS number, Y14     \
	VFMADD231PS  Y12, Y14, left  \
	VFMADD231PS  Y13, Y14, right

#define STORE(left, right) \
	VMOVUPS left, (DI)    \
	VMOVUPS right, 32(DI) \
	ADDQ    R8, DI

// func addTileAVX2(sum, a, b *float32, sumStride, aStride, bStride, depth int)
TEXT ·addTileAVX2(SB), NOSPLIT, $0-56
	MOVQ sum+0(FP), DI
	MOVQ a+8(FP), SI
	MOVQ b+16(FP), DX
	MOVQ sumStride+24(FP), R8
	MOVQ aStride+32(FP), R9
	MOVQ bStride+40(FP), R10
	MOVQ depth+48(FP), CX
	SHLQ $2, R8               // the strides, in bytes
	SHLQ $2, R9
	SHLQ $2, R10
	LEAQ (SI)(R9*2), BX       // a's fourth row
	ADDQ R9, BX

	MOVQ DI, AX
	LOAD(Y0, Y1)
	LOAD(Y2, Y3)
	LOAD(Y4, Y5)
	LOAD(Y6, Y7)
	LOAD(Y8, Y9)
	LOAD(Y10, Y11)

next:
	PREFETCHT0 4096(DX)
	VMOVUPS    (DX), Y12
	VMOVUPS    32(DX), Y13
	ADD((SI), Y0, Y1)
	ADD((SI)(R9*1), Y2, Y3)
	ADD((SI)(R9*2), Y4, Y5)
	ADD((BX), Y6, Y7)
	ADD((BX)(R9*1), Y8, Y9)
	ADD((BX)(R9*2), Y10, Y11)
	ADDQ       $4, SI
	ADDQ       $4, BX
	ADDQ       R10, DX
	DECQ       CX
	JNZ        next

	STORE(Y0, Y1)
	STORE(Y2, Y3)
	STORE(Y4, Y5)
	STORE(Y6, Y7)
	STORE(Y8, Y9)
	STORE(Y10, Y11)
	VZEROUPPER
	RET

// With AVX-512, the tile is in Z0 to Z5, and a row of b is in Z6.

#define FINISH(row) \
	VADDPS  (DI), row, row \
	VMOVUPS row, (DI)      \
	ADDQ    R8, DI

// func addTileAVX512(sum, a, b *float32, sumStride, aStride, bStride, depth int)
TEXT ·addTileAVX512(SB), NOSPLIT, $0-56
	MOVQ sum+0(FP), DI
	MOVQ a+8(FP), SI
	MOVQ b+16(FP), DX
	MOVQ sumStride+24(FP), R8
	MOVQ aStride+32(FP), R9
	MOVQ bStride+40(FP), R10
	MOVQ depth+48(FP), CX
	SHLQ $2, R8               // the strides, in bytes
	SHLQ $2, R9
	SHLQ $2, R10
	LEAQ (SI)(R9*2), BX       // a's fourth row
	ADDQ R9, BX

	VPXORD Z0, Z0, Z0
	VPXORD Z1, Z1, Z1
	VPXORD Z2, Z2, Z2
	VPXORD Z3, Z3, Z3
	VPXORD Z4, Z4, Z4
	VPXORD Z5, Z5, Z5

next:
	PREFETCHT0       4096(DX)
	VMOVUPS          (DX), Z6
	VFMADD231PS.BCST (SI), Z6, Z0
	VFMADD231PS.BCST (SI)(R9*1), Z6, Z1
	VFMADD231PS.BCST (SI)(R9*2), Z6, Z2
	VFMADD231PS.BCST (BX), Z6, Z3
	VFMADD231PS.BCST (BX)(R9*1), Z6, Z4
	VFMADD231PS.BCST (BX)(R9*2), Z6, Z5
	ADDQ             $4, SI
	ADDQ             $4, BX
	ADDQ             R10, DX
	DECQ             CX
	JNZ              next

	FINISH(Z0)
	FINISH(Z1)
	FINISH(Z2)
	FINISH(Z3)
	FINISH(Z4)
	FINISH(Z5)
	VZEROUPPER
	RET
