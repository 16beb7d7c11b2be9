package tracee

import "golang.org/x/sys/unix"

type registers struct{ unix.PtraceRegs }

const instructionSize = 2

// rewind puts a thread that has just been stopped before its syscall instruction, and out of any call.
func (r *registers) rewind() {
	r.Rip -= instructionSize
	r.Rax, r.Orig_rax = r.Orig_rax, ^uint64(0)
}

func (r *registers) prepare(number uint64, args [6]uint64) {
	r.Rax, r.Rdi, r.Rsi, r.Rdx, r.R10, r.R8, r.R9 = number, args[0], args[1], args[2], args[3], args[4], args[5]
}

func (r *registers) result() int64 { return int64(r.Rax) }

func (r *registers) finish(result int64) { r.Rax, r.Rip = uint64(result), r.Rip+instructionSize }
