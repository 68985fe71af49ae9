/* Reads the calling thread's Python frames, in CPython 3.6 to 3.14. */
#pragma once

#include "capture/stacks/notes.h"

typedef struct {
	const void *characters;
	size_t length;
	unsigned width; /* of a character, in bytes */
} PythonString;

typedef struct {
	PythonString function, file;
	unsigned line;
	bool entry; /* it is the outermost of those that one call of the interpreter is running */
} PythonFrame;

/* The thread's innermost frame, or NULL if it has none that can be read. */
const void *python_first_frame(void);

/* Reads the frame at `*cursor`, and moves outwards. Returns false at the end. */
bool python_next_frame(const void **cursor, PythonFrame *frame);

/* Whether this is the start of the C function that runs Python code. */
bool python_is_evaluator(uintptr_t function);

/* Whether the address is in the interpreter itself, and not in a program that embeds it. */
bool python_is_interpreter(uintptr_t address);
