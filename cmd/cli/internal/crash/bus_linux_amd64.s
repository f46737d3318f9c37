#include "textflag.h"

// func busHandler()
TEXT ·busHandler(SB), NOSPLIT|NOFRAME, $0-0
	// The kernel passes the siginfo in SI. Its si_code is at offset 8, and BUS_ADRERR is 2.
	CMPL 8(SI), $2
	JEQ  mapped
	MOVQ ·goHandler(SB), R11
	JMP  R11

mapped:
	// write(2, message, len(message))
	MOVQ $2, DI
	MOVQ ·message+0(SB), SI
	MOVQ ·message+8(SB), DX
	MOVQ $1, AX
	SYSCALL

	// exit_group(1)
	MOVQ $1, DI
	MOVQ $231, AX
	SYSCALL
	RET

// func busHandlerAddress() uintptr
TEXT ·busHandlerAddress(SB), NOSPLIT, $0-8
	LEAQ ·busHandler(SB), AX
	MOVQ AX, ret+0(FP)
	RET
