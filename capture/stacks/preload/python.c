/* Reads the calling thread's Python frames without the interpreter's lock, as faulthandler does.
 * While the thread is in C, its frames and their code neither change nor go away.
 *
 * Nothing is written, allocated or locked. The layouts are private to CPython, so each address is
 * tested before it is read, and each object's type is checked. */
#include "capture/stacks/preload/python.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): these are NULL in a program without Python */
#define WEAK __attribute__((weak))
WEAK const char *Py_GetVersion(void);
WEAK int Py_IsInitialized(void);
WEAK const void *PyGILState_GetThisThreadState(void);
WEAK int PyCode_Addr2Line(const void *code, int offset);
WEAK void _PyEval_EvalFrameDefault(void);
extern WEAK const char PyCode_Type[], PyUnicode_Type[];
/* NOLINTEND(bugprone-reserved-identifier) */

enum {
	FIRST_MINOR = 6,
	OBJECT_TYPE = 8,
	STRING_LENGTH = 16,
	STRING_STATE = 32,
	STRING_COMPACT = 1 << 5,
	STRING_ASCII = 1 << 6,
	MAX_STRING = 4096,
	OWNED_BY_C = 3, /* from 3.12, such a frame lies below each entry frame, and has no code */
	FRAME_SIZE = 128,
	LEAST_PAGE = 4096,
};

/* Offsets on 64-bit little-endian machines, from CPython's headers. */
typedef struct {
	uint8_t thread_frame; /* in 3.11 and 3.12 it leads to a _PyCFrame */
	uint8_t previous, code, instruction;
	uint8_t entry;                /* `is_entry` in 3.11, and `owner` after it */
	uint8_t name, file, bytecode; /* in the code */
} PythonLayout;

static const PythonLayout layouts[] = {
	{ 24, 24, 32, 120, 0, 104, 96, 0 },    /* 3.6 */
	{ 24, 24, 32, 104, 0, 104, 96, 0 },    /* 3.7 */
	{ 24, 24, 32, 104, 0, 112, 104, 0 },   /* 3.8 */
	{ 24, 24, 32, 104, 0, 112, 104, 0 },   /* 3.9 */
	{ 24, 24, 32, 96, 0, 112, 104, 0 },    /* 3.10 */
	{ 56, 48, 32, 56, 68, 128, 112, 184 }, /* 3.11 */
	{ 56, 8, 0, 56, 70, 128, 112, 192 },   /* 3.12 */
	{ 72, 8, 0, 56, 70, 128, 112, 200 },   /* 3.13 */
	{ 72, 8, 0, 56, 74, 128, 112, 208 },   /* 3.14 */
};

static const PythonLayout *layout; /* NULL unless the version is known */
static unsigned minor;
static uintptr_t interpreter_start, interpreter_size;

static int
find_interpreter(struct dl_phdr_info *module, size_t size, void *data)
{
	const char *name = *module->dlpi_name ? module->dlpi_name : program_invocation_name;

	for (int i = 0; strstr(basename(name), "python") && i < module->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
		uintptr_t start = module->dlpi_addr + segment->p_vaddr;

		if (segment->p_type == PT_LOAD &&
		    (uintptr_t)_PyEval_EvalFrameDefault - start < segment->p_memsz) {
			interpreter_start = start;
			interpreter_size = segment->p_memsz;
		}
	}
	return 0;
}

/* Py_GetVersion() may be called before the interpreter starts, but not by two threads. */
__attribute__((constructor)) static void
choose_layout(void)
{
	if (!Py_GetVersion || !Py_IsInitialized || !PyGILState_GetThisThreadState ||
	    !PyCode_Addr2Line || !_PyEval_EvalFrameDefault || sizeof(void *) != 8 ||
	    __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ || strncmp(Py_GetVersion(), "3.", 2) != 0)
		return;
	minor = strtoul(Py_GetVersion() + 2, NULL, 10);
	if (minor - FIRST_MINOR < sizeof(layouts) / sizeof(*layouts))
		layout = &layouts[minor - FIRST_MINOR];
	dl_iterate_phdr(find_interpreter, NULL);
}

/* The kernel copies a signal mask in before it sees that the request is invalid. Unlike
 * process_vm_readv(), this call is one that no sandbox forbids. */
static bool
is_readable(const void *start, size_t length)
{
	uintptr_t first = (uintptr_t)start & -(uintptr_t)LEAST_PAGE;

	for (uintptr_t page = first; page - first < (uintptr_t)start - first + length;
	     page += LEAST_PAGE) {
		if (!page || syscall(SYS_rt_sigprocmask, -1, page, NULL, _NSIG / 8) == 0 ||
		    errno != EINVAL)
			return false;
	}
	return true;
}

static const uint8_t *
pointer_at(const uint8_t *object, size_t offset)
{
	const uint8_t *pointer;

	memcpy(&pointer, object + offset, sizeof(pointer));
	return pointer;
}

static const uint8_t *
follow(const uint8_t *object, size_t offset)
{
	return object && is_readable(object + offset, sizeof(void *)) ? pointer_at(object, offset)
	                                                              : NULL;
}

static bool
has_type(const uint8_t *object, size_t size, const void *type)
{
	return is_readable(object, size) && pointer_at(object, OBJECT_TYPE) == type;
}

static bool
read_string(const uint8_t *object, PythonString *string)
{
	if (!has_type(object, STRING_STATE + 1, PyUnicode_Type))
		return false;

	uint8_t state = object[STRING_STATE];
	size_t header = state & STRING_ASCII ? (minor < 12 ? 48 : 40) : (minor < 12 ? 72 : 56);

	*string = (PythonString){ object + header, (uintptr_t)pointer_at(object, STRING_LENGTH),
		                  state >> 2 & 7 };
	return state & STRING_COMPACT && string->length <= MAX_STRING &&
	       __builtin_popcount(string->width) == 1 &&
	       is_readable(string->characters, string->length * string->width);
}

static unsigned
read_line(const uint8_t *frame, const uint8_t *code)
{
	int offset;

	if (layout->bytecode)
		offset = (int)(pointer_at(frame, layout->instruction) - code - layout->bytecode);
	else
		memcpy(&offset, frame + layout->instruction, sizeof(offset));

	int line = PyCode_Addr2Line(code, minor == 10 ? 2 * offset : offset);

	return line > 0 ? line : 0;
}

const void *
python_first_frame(void)
{
	if (!layout || !Py_IsInitialized())
		return NULL;

	const uint8_t *frame = follow(PyGILState_GetThisThreadState(), layout->thread_frame);

	return minor == 11 ? follow(frame, 8) : minor == 12 ? follow(frame, 0) : frame;
}

bool
python_next_frame(const void **cursor, PythonFrame *frame)
{
	const uint8_t *at = *cursor;

	if (!at || !is_readable(at, layout->bytecode ? layout->entry + 1U : FRAME_SIZE))
		return false;

	/* From 3.14, the low bit says whether the reference is counted. */
	const uint8_t *code = (const uint8_t *)((uintptr_t)pointer_at(at, layout->code) & ~1UL);
	const uint8_t *previous = pointer_at(at, layout->previous);

	if (!has_type(code, layout->name + sizeof(void *), PyCode_Type) ||
	    !read_string(pointer_at(code, layout->name), &frame->function) ||
	    !read_string(pointer_at(code, layout->file), &frame->file))
		return false;
	frame->line = read_line(at, code);
	frame->entry = minor < 11 || (minor == 11 && at[layout->entry]);
	if (minor > 11 && previous && is_readable(previous, layout->entry + 1U) &&
	    previous[layout->entry] >= OWNED_BY_C) {
		frame->entry = true;
		previous = pointer_at(previous, layout->previous);
	}
	*cursor = previous;
	return true;
}

bool
python_is_evaluator(uintptr_t function)
{
	return function == (uintptr_t)_PyEval_EvalFrameDefault;
}

bool
python_is_interpreter(uintptr_t address)
{
	return address - interpreter_start < interpreter_size;
}
