/* Notes the calling thread's stack, as offsets in modules, which outlast the process. */
#include "capture/stacks/preload/callers.h"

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

enum {
	KNOWN_IDS = 4096,
	MAX_BUILD_ID = 64,
};

typedef struct {
	uintptr_t caller;
	bool passed; /* that frame */
	unsigned count;
	uintptr_t calls[NOTE_MAX_FRAMES];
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

static _Unwind_Reason_Code
take_frame(struct _Unwind_Context *context, void *data)
{
	Unwinding *unwinding = data;
	int interrupted;
	uintptr_t address = _Unwind_GetIPInfo(context, &interrupted);

	/* A return address may belong to the next line, or to the next function. */
	if (address && unwinding->passed)
		unwinding->calls[unwinding->count++] = address - !interrupted;
	unwinding->passed |= address == unwinding->caller;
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

typedef struct {
	NoteRing *ring;
	uint64_t address_space;
	const Unwinding *unwinding;
	NoteFrame frames[NOTE_MAX_FRAMES];
} FrameLookup;

static int
find_modules(struct dl_phdr_info *module, size_t size, void *data)
{
	FrameLookup *lookup = data;
	uint64_t id = note_hash(lookup->address_space, &module->dlpi_phdr, sizeof(void *));

	for (int i = 0; i < module->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &module->dlpi_phdr[i];

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
			continue;
		for (unsigned frame = 0; frame < lookup->unwinding->count; frame++) {
			uintptr_t offset = lookup->unwinding->calls[frame] - module->dlpi_addr;

			if (offset - segment->p_vaddr >= segment->p_memsz)
				continue;
			if (*known_slot(id) != id)
				define_module(lookup->ring, id, module);
			lookup->frames[frame] = (NoteFrame){ id, offset };
		}
	}
	return 0;
}

uint64_t
callers_note(NoteRing *ring, const void *caller)
{
	Unwinding unwinding = { .caller = (uintptr_t)caller };

	_Unwind_Backtrace(take_frame, &unwinding);

	uint64_t space = address_space();
	uint64_t id = note_hash(space, unwinding.calls, unwinding.count * sizeof(uintptr_t));

	if (*known_slot(id) != id) {
		FrameLookup lookup = { .ring = ring,
			               .address_space = space,
			               .unwinding = &unwinding };

		dl_iterate_phdr(find_modules, &lookup);
		define(ring, NOTE_STACK, id, lookup.frames, unwinding.count * sizeof(NoteFrame));
	}
	return id;
}
