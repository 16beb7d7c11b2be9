package tracee

import "golang.org/x/sys/unix"

type registers struct{ unix.PtraceRegs }

const instructionSize = 4

// rewind has nothing to do: here the kernel prepares a call's restart before it stops the thread.
func (r *registers) rewind() {}

func (r *registers) prepare(number uint64, args [6]uint64) {
	r.Regs[8] = number
	copy(r.Regs[:], args[:])
}

func (r *registers) result() int64 { return int64(r.Regs[0]) }

func (r *registers) finish(result int64) { r.Regs[0], r.Pc = uint64(result), r.Pc+instructionSize }
