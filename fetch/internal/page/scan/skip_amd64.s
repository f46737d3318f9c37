#include "textflag.h"

// OPENINGS adds to DX a bit for each "<" among 16 bytes that no "/" follows.
#define OPENINGS(offset) \
	MOVOU    offset(SI)(DI*1), X2;     \
	MOVOU    (offset+1)(SI)(DI*1), X3; \
	PCMPEQB  X0, X2;                   \
	PCMPEQB  X1, X3;                   \
	PANDN    X2, X3;                   \
	PMOVMSKB X3, AX;                   \
	SHLQ     $offset, AX;              \
	ORQ      AX, DX

// func skipBlocks(b []byte, t *pairs) int
// It needs only SSE2, which every amd64 processor has.
TEXT ·skipBlocks(SB), NOSPLIT, $0-40
	MOVQ   b_base+0(FP), SI
	MOVQ   b_len+8(FP), BX
	MOVQ   t+24(FP), R8
	SUBQ   $67, BX             // the last block's start: 64 bytes, and three after them
	MOVL   $0x3c3c3c3c, AX     // "<"
	MOVQ   AX, X0
	PSHUFD $0, X0, X0
	MOVL   $0x2f2f2f2f, AX     // "/"
	MOVQ   AX, X1
	PSHUFD $0, X1, X1
	MOVQ   $-64, DI

block:
	ADDQ $64, DI
	CMPQ DI, BX
	JGT  done
	XORL DX, DX
	OPENINGS(0)
	OPENINGS(16)
	OPENINGS(32)
	OPENINGS(48)
	JZ   block

opening:
	BSFQ    DX, R9
	ADDQ    DI, R9
	MOVBLZX 1(SI)(R9*1), AX
	MOVBLZX 2(SI)(R9*1), CX
	MOVL    (R8)(AX*4), AX
	BTL     CX, AX         // takes CX modulo 32
	JCS     candidate

skip:
	LEAQ    -1(DX), AX
	ANDQ    AX, DX
	JNZ     opening
	JMP     block

candidate:
	// A name that starts with "l" counts only if its third letter is "n": link, not li.
	MOVBLZX 1(SI)(R9*1), AX
	ORB     $0x20, AX
	CMPB    AX, $0x6c
	JNE     found
	MOVBLZX 3(SI)(R9*1), AX
	ORB     $0x20, AX
	CMPB    AX, $0x6e
	JNE     skip

found:
	MOVQ R9, DI

done:
	MOVQ DI, ret+32(FP)
	RET
