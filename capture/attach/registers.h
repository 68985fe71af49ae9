/* The registers of a stopped thread: all that depends on the processor. */
#pragma once

#include <stdint.h>
#include <string.h>
#include <sys/user.h>

typedef struct {
	uint64_t number, args[6];
} SystemCall;

#if defined(__x86_64__) || defined(__aarch64__)
#define REGISTERS_KNOWN 1
typedef struct user_regs_struct Registers;
#else
#define REGISTERS_KNOWN 0
typedef uint64_t Registers;
#endif

/* As DWARF numbers them. */
typedef struct {
	uint64_t pc, sp;
	unsigned count;
	uint64_t values[32];
} FrameRegisters;

#if defined(__x86_64__)

static inline SystemCall
registers_call(const Registers *r)
{
	return (SystemCall){ r->orig_rax, { r->rdi, r->rsi, r->rdx, r->r10, r->r8, r->r9 } };
}

static inline int64_t
registers_result(const Registers *r)
{
	return (int64_t)r->rax;
}

static inline FrameRegisters
registers_frame(const Registers *r)
{
	return (FrameRegisters){ r->rip,
		                 r->rsp,
		                 17,
		                 { r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp,
		                   r->r8, r->r9, r->r10, r->r11, r->r12, r->r13, r->r14, r->r15,
		                   r->rip } };
}

#elif defined(__aarch64__)

static inline SystemCall
registers_call(const Registers *r)
{
	SystemCall call = { .number = r->regs[8] };

	memcpy(call.args, r->regs, sizeof(call.args));
	return call;
}

static inline int64_t
registers_result(const Registers *r)
{
	return (int64_t)r->regs[0];
}

static inline FrameRegisters
registers_frame(const Registers *r)
{
	FrameRegisters frame = { r->pc, r->sp, 32, { [31] = r->sp } };

	memcpy(frame.values, r->regs, sizeof(r->regs));
	return frame;
}

#else

#define registers_call(r) ((SystemCall){ 0 })
#define registers_result(r) 0
#define registers_frame(r) ((FrameRegisters){ 0 })

#endif
