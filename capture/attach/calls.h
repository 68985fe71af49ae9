/* Turns one thread's system calls into observations. It only reads the thread's memory. */
#pragma once

#include "capture/attach/descriptors.h"
#include "capture/attach/registers.h"

typedef struct CallWatch CallWatch;

/* Takes over the caller's hold on the process. */
CallWatch *call_watch_new(TracedProcess *process, uint32_t thread, ObservationQueue *queue,
                          bool stacks);
void call_watch_free(CallWatch *watch);

typedef enum {
	CALL_IGNORED,
	CALL_FOLLOWED,   /* call_watch_leave() must get its result */
	CALL_PRIVILEGED, /* it starts a program that would not get its privileges while traced */
} CallInterest;

CallInterest call_watch_enter(CallWatch *watch, const Registers *registers, int64_t time_ns);
void call_watch_leave(CallWatch *watch, const Registers *registers, int64_t time_ns);
/* It has started another program. */
void call_watch_exec(CallWatch *watch);
/* Tracing has delayed the thread by so much more. */
void call_watch_delay(CallWatch *watch, int64_t delay_ns, int64_t time_ns);
