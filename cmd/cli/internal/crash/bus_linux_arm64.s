#include "textflag.h"

// func busHandler()
TEXT ·busHandler(SB), NOSPLIT|NOFRAME, $0-0
	// The kernel passes the siginfo in R1. Its si_code is at offset 8, and BUS_ADRERR is 2.
	MOVW 8(R1), R9
	CMPW $2, R9
	BEQ  mapped
	MOVD ·goHandler(SB), R16
	JMP  (R16)

mapped:
	// write(2, message, len(message))
	MOVD $2, R0
	MOVD ·message+0(SB), R1
	MOVD ·message+8(SB), R2
	MOVD $64, R8
	SVC

	// exit_group(1)
	MOVD $1, R0
	MOVD $94, R8
	SVC
	RET

// func busHandlerAddress() uintptr
TEXT ·busHandlerAddress(SB), NOSPLIT, $0-8
	MOVD $·busHandler(SB), R0
	MOVD R0, ret+0(FP)
	RET
