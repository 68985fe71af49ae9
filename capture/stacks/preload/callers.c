/* Notes the calling thread's stack, as offsets in modules, which outlast the process. */
#include "capture/stacks/preload/callers.h"

#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>
#include <unwind.h>

#include "capture/stacks/preload/python.h"

enum {
	KNOWN_IDS = 4096,
	MAX_BUILD_ID = 64,
};

typedef struct {
	NoteRing *ring;
	uintptr_t caller;
	bool passed;        /* that frame */
	const void *python; /* the next Python frame, or NULL */
	bool has_python;
	unsigned count;
	/* Until its module is found, a native frame has 0 and its address. */
	NoteFrame frames[NOTE_MAX_FRAMES];
	uint64_t address_space;
} Unwinding;

/* Ids already in the ring. One that is displaced is merely sent again. */
static _Atomic uint64_t known_ids[KNOWN_IDS];

static _Atomic uint64_t *
known_slot(uint64_t id)
{
	return &known_ids[(id >> 32) % KNOWN_IDS];
}

static void
define(NoteRing *ring, NoteKind kind, uint64_t id, const void *body, size_t length)
{
	if (note_ring_put(ring, &(Note){ .kind = kind, .id = id, .length = length }, body))
		*known_slot(id) = id;
}

/* A long string keeps its end. */
static void
widen(uint32_t *to, PythonString from)
{
	size_t skipped = from.length < NOTE_MAX_NAME ? 0 : from.length - NOTE_MAX_NAME + 1;

	for (size_t i = skipped; i < from.length; i++)
		memcpy(to++, (const char *)from.characters + i * from.width, from.width);
}

static uint64_t
hash_string(uint64_t seed, PythonString string)
{
	return note_hash(seed, string.characters, string.length * string.width);
}

/* By its names, since the addresses of code that has ended are used again. */
static uint64_t
define_function(NoteRing *ring, const PythonFrame *frame)
{
	uint64_t id = hash_string(hash_string(0, frame->function), frame->file);
	NoteFunction *function = *known_slot(id) == id ? NULL : calloc(1, sizeof(*function));

	if (function) {
		widen(function->name, frame->function);
		widen(function->path, frame->file);
		define(ring, NOTE_FUNCTION, id, function, sizeof(*function));
		free(function);
	}
	return id;
}

/* Those that one call of the interpreter is running. */
static bool
take_python_frames(Unwinding *unwinding)
{
	PythonFrame frame = { 0 };

	while (!frame.entry && unwinding->count < NOTE_MAX_FRAMES &&
	       python_next_frame(&unwinding->python, &frame))
		unwinding->frames[unwinding->count++] =
			(NoteFrame){ define_function(unwinding->ring, &frame), frame.line };
	return frame.entry;
}

static _Unwind_Reason_Code
take_frame(struct _Unwind_Context *context, void *data)
{
	Unwinding *unwinding = data;
	int interrupted;
	uintptr_t address = _Unwind_GetIPInfo(context, &interrupted);

	/* Python's frames replace the interpreter's. A return address may belong to the next line,
	 * or to the next function. */
	if (!unwinding->passed)
		unwinding->passed = address == unwinding->caller;
	else if (unwinding->has_python && python_is_evaluator(_Unwind_GetRegionStart(context)))
		take_python_frames(unwinding);
	else if (address && !(unwinding->has_python && python_is_interpreter(address)))
		unwinding->frames[unwinding->count++] = (NoteFrame){ 0, address - !interrupted };
	return unwinding->count < NOTE_MAX_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static int
count_unloads(struct dl_phdr_info *module, size_t size, void *unloads)
{
	*(uint64_t *)unloads = module->dlpi_subs;
	return 1;
}

/* An address means the same only within one process, between two calls of exec() or dlclose(). */
static uint64_t
address_space(void)
{
	uint64_t identity[2] = { getpid() };

	dl_iterate_phdr(count_unloads, &identity[1]);
	return note_hash(note_hash(0, (const void *)getauxval(AT_RANDOM), 16), identity,
	                 sizeof(identity));
}

static size_t
align_up(size_t length, size_t alignment)
{
	return (length + alignment - 1) / alignment * alignment;
}

static bool
find_build_id(const uint8_t *notes, size_t length, size_t alignment, char *hex)
{
	for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= length;) {
		const ElfW(Nhdr) *header = (const void *)(notes + at);
		size_t value = align_up(at + sizeof(*header) + header->n_namesz, alignment);

		at = align_up(value + header->n_descsz, alignment);
		if (at > length || header->n_type != NT_GNU_BUILD_ID || header->n_namesz != 4 ||
		    memcmp(header + 1, "GNU", 4) != 0 || header->n_descsz > MAX_BUILD_ID)
			continue;
		for (size_t i = 0; i < header->n_descsz; i++)
			sprintf(hex + 2 * i, "%02x", notes[value + i]);
		return true;
	}
	return false;
}

/* What shows that the file, when it is read later, is still the one that was loaded. */
static void
identify(const struct dl_phdr_info *module, const char *path, char *identity)
{
	struct stat status = { 0 };

	for (int i = 0; i < module->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &module->dlpi_phdr[i];

		if (segment->p_type == PT_NOTE &&
		    find_build_id((const uint8_t *)(module->dlpi_addr + segment->p_vaddr),
		                  segment->p_memsz, segment->p_align == 8 ? 8 : 4, identity))
			return;
	}
	stat(path, &status);
	sprintf(identity, "@%lld.%09ld", (long long)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

/* On the heap, because the application's thread may have little stack. */
static void
define_module(NoteRing *ring, uint64_t id, const struct dl_phdr_info *module)
{
	const char *name = *module->dlpi_name ? module->dlpi_name : "/proc/self/exe";
	char *resolved = *module->dlpi_name == '/' ? NULL : realpath(name, NULL);
	const char *path = resolved ? resolved : module->dlpi_name;
	char identity[2 * MAX_BUILD_ID + 1] = "";
	char *text;

	identify(module, path, identity);

	int length = asprintf(&text, "%s %s", identity, path);

	if (length >= 0) {
		define(ring, NOTE_MODULE, id, text,
		       length < NOTE_MAX_TEXT ? length : NOTE_MAX_TEXT);
		free(text);
	}
	free(resolved);
}

static int
find_modules(struct dl_phdr_info *module, size_t size, void *data)
{
	Unwinding *unwinding = data;
	uint64_t id = note_hash(unwinding->address_space, &module->dlpi_phdr, sizeof(void *));

	for (int i = 0; i < module->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &module->dlpi_phdr[i];

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
			continue;
		for (NoteFrame *frame = unwinding->frames;
		     frame < unwinding->frames + unwinding->count; frame++) {
			uintptr_t offset = frame->offset - module->dlpi_addr;

			if (frame->module || offset - segment->p_vaddr >= segment->p_memsz)
				continue;
			if (*known_slot(id) != id)
				define_module(unwinding->ring, id, module);
			*frame = (NoteFrame){ id, offset };
		}
	}
	return 0;
}

uint64_t
callers_note(NoteRing *ring, const void *caller)
{
	int saved_errno = errno;
	Unwinding unwinding = { .ring = ring,
		                .caller = (uintptr_t)caller,
		                .python = python_first_frame(),
		                .address_space = address_space() };

	unwinding.has_python =
		python_next_frame(&(const void *){ unwinding.python }, &(PythonFrame){ 0 });
	_Unwind_Backtrace(take_frame, &unwinding);
	/* The unwinder stops at code that was made at run time. */
	while (unwinding.has_python && take_python_frames(&unwinding))
		continue;

	size_t size = unwinding.count * sizeof(NoteFrame);
	uint64_t id = note_hash(unwinding.address_space, unwinding.frames, size);

	if (*known_slot(id) != id) {
		dl_iterate_phdr(find_modules, &unwinding);
		/* The address of code that no file holds means nothing later. */
		for (unsigned i = 0; i < unwinding.count; i++)
			unwinding.frames[i].offset *= unwinding.frames[i].module != 0;
		define(ring, NOTE_STACK, id, unwinding.frames, size);
	}
	errno = saved_errno;
	return id;
}
