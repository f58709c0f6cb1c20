#include "textflag.h"

// The tile is in V0 to V23, four registers to a row, and a row of b is in V24 to V27.

#define ADDROW(row, s0, s1, s2, s3) \
	VLD1R.P 4(row), [V28.S4]      \
	VFMLA   V24.S4, V28.S4, s0.S4 \
	VFMLA   V25.S4, V28.S4, s1.S4 \
	VFMLA   V26.S4, V28.S4, s2.S4 \
	VFMLA   V27.S4, V28.S4, s3.S4

// func addTileVectorised(sum, a, b *float32, sumStride, aStride, bStride, depth int)
TEXT ·addTileVectorised(SB), NOSPLIT, $0-56
	MOVD sum+0(FP), R0
	MOVD a+8(FP), R8
	MOVD b+16(FP), R2
	MOVD sumStride+24(FP), R3
	MOVD aStride+32(FP), R4
	MOVD bStride+40(FP), R5
	MOVD depth+48(FP), R6
	LSL  $2, R3               // the strides, in bytes
	LSL  $2, R4
	LSL  $2, R5
	ADD  R4, R8, R9           // a's rows are at R8 to R13
	ADD  R4, R9, R10
	ADD  R4, R10, R11
	ADD  R4, R11, R12
	ADD  R4, R12, R13

	MOVD   R0, R1
	VLD1.P (R1)(R3), [V0.S4, V1.S4, V2.S4, V3.S4]
	VLD1.P (R1)(R3), [V4.S4, V5.S4, V6.S4, V7.S4]
	VLD1.P (R1)(R3), [V8.S4, V9.S4, V10.S4, V11.S4]
	VLD1.P (R1)(R3), [V12.S4, V13.S4, V14.S4, V15.S4]
	VLD1.P (R1)(R3), [V16.S4, V17.S4, V18.S4, V19.S4]
	VLD1   (R1), [V20.S4, V21.S4, V22.S4, V23.S4]

next:
	VLD1.P (R2)(R5), [V24.S4, V25.S4, V26.S4, V27.S4]
	ADDROW(R8, V0, V1, V2, V3)
	ADDROW(R9, V4, V5, V6, V7)
	ADDROW(R10, V8, V9, V10, V11)
	ADDROW(R11, V12, V13, V14, V15)
	ADDROW(R12, V16, V17, V18, V19)
	ADDROW(R13, V20, V21, V22, V23)
	SUBS   $1, R6
	BNE    next

	VST1.P [V0.S4, V1.S4, V2.S4, V3.S4], (R0)(R3)
	VST1.P [V4.S4, V5.S4, V6.S4, V7.S4], (R0)(R3)
	VST1.P [V8.S4, V9.S4, V10.S4, V11.S4], (R0)(R3)
	VST1.P [V12.S4, V13.S4, V14.S4, V15.S4], (R0)(R3)
	VST1.P [V16.S4, V17.S4, V18.S4, V19.S4], (R0)(R3)
	VST1   [V20.S4, V21.S4, V22.S4, V23.S4], (R0)
	RET
