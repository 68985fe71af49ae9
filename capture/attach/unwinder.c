/* Unwinds copies of stacks with libdw, after their threads have moved on. */
#include "capture/attach/unwinder.h"

#include <stdio.h>

#include "capture/attach/registers.h"
#include "symbols/identity.h"

struct Unwinder {
	StackTable *table;
	GHashTable *spaces; /* by pid */
	uint64_t last_id;   /* of a module, or of a state of an address space */

	const FrameRegisters *registers; /* of the stack in hand, and followed by its bytes */
	size_t n_bytes;
	uint64_t calls[NOTE_MAX_FRAMES];
	unsigned n_calls;
};

typedef struct {
	Dwfl *dwfl;
	uint64_t id;
	bool attached;
} AddressSpace;

static void
space_free(void *data)
{
	AddressSpace *space = data;

	dwfl_end(space->dwfl);
	g_free(space);
}

Unwinder *
unwinder_new(StackTable *table)
{
	Unwinder *unwinder = g_new0(Unwinder, 1);

	unwinder->table = table;
	unwinder->spaces = g_hash_table_new_full(NULL, NULL, NULL, space_free);
	return unwinder;
}

void
unwinder_free(Unwinder *unwinder)
{
	g_hash_table_unref(unwinder->spaces);
	g_free(unwinder);
}

static int
find_no_debuginfo(Dwfl_Module *module, void **user_data, const char *name, Dwarf_Addr base,
                  const char *file, const char *link, GElf_Word crc, char **found)
{
	return -1;
}

static pid_t
list_no_threads(Dwfl *dwfl, void *unwinder, void **thread_data)
{
	return 0;
}

static bool
get_thread(Dwfl *dwfl, pid_t id, void *unwinder, void **thread_data)
{
	*thread_data = unwinder;
	return true;
}

static bool
read_word(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *data)
{
	const Unwinder *unwinder = data;
	uint64_t offset = address - unwinder->registers->sp;

	if (offset > unwinder->n_bytes || unwinder->n_bytes - offset < sizeof(*word))
		return false;
	memcpy(word, (const uint8_t *)(unwinder->registers + 1) + offset, sizeof(*word));
	return true;
}

static bool
set_registers(Dwfl_Thread *thread, void *data)
{
	const FrameRegisters *registers = ((const Unwinder *)data)->registers;

	dwfl_thread_state_register_pc(thread, registers->pc);
	return dwfl_thread_state_registers(thread, 0, registers->count, registers->values);
}

void
unwinder_take_maps(Unwinder *unwinder, const Observation *observation, const void *body)
{
	static const Dwfl_Callbacks files = { .find_elf = dwfl_linux_proc_find_elf,
		                              .find_debuginfo = find_no_debuginfo };
	static const Dwfl_Thread_Callbacks threads = { .next_thread = list_no_threads,
		                                       .get_thread = get_thread,
		                                       .memory_read = read_word,
		                                       .set_initial_registers = set_registers };
	void *key = GUINT_TO_POINTER(observation->pid);
	AddressSpace *space = g_hash_table_lookup(unwinder->spaces, key);
	FILE *maps = observation->size ? fmemopen((void *)body, observation->size, "r") : NULL;

	if (!maps) {
		g_hash_table_remove(unwinder->spaces, key);
		return;
	}
	if (!space) {
		space = g_new0(AddressSpace, 1);
		space->dwfl = dwfl_begin(&files);
		g_hash_table_insert(unwinder->spaces, key, space);
	}
	space->id = ++unwinder->last_id;
	dwfl_report_begin(space->dwfl);
	dwfl_linux_proc_maps_report(space->dwfl, maps);
	dwfl_report_end(space->dwfl, NULL, NULL);
	fclose(maps);
	if (!space->attached)
		space->attached =
			dwfl_attach_state(space->dwfl, NULL, observation->pid, &threads, unwinder);
}

static int
take_frame(Dwfl_Frame *frame, void *data)
{
	Unwinder *unwinder = data;
	Dwarf_Addr address;

	/* Even the innermost is just past an instruction: its system call. */
	if (dwfl_frame_pc(frame, &address, NULL))
		unwinder->calls[unwinder->n_calls++] = address - 1;
	return unwinder->n_calls < NOTE_MAX_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

static NoteFrame
place_call(Unwinder *unwinder, Dwfl *dwfl, uint64_t address, bool *in_libc)
{
	Dwfl_Module *module = dwfl_addrmodule(dwfl, address);
	GElf_Addr bias;
	void **id;

	*in_libc = false;
	if (!module || !dwfl_module_getelf(module, &bias))
		return (NoteFrame){ 0 };

	g_auto(GStrv) path = g_strsplit(
		dwfl_module_info(module, &id, NULL, NULL, NULL, NULL, NULL, NULL), " (deleted)", 2);

	if (!*id) {
		g_autofree char *identity = module_identity(module, *path);
		g_autofree char *text = g_strjoin(" ", identity, *path, NULL);

		*id = GSIZE_TO_POINTER(++unwinder->last_id);
		stack_table_add_module(unwinder->table, unwinder->last_id, text, strlen(text));
	}
	*in_libc = strstr(*path, "/libc.so") || strstr(*path, "/libc-") ||
	           strstr(*path, "/libpthread");
	return (NoteFrame){ GPOINTER_TO_SIZE(*id), address - bias };
}

uint32_t
unwinder_take_stack(Unwinder *unwinder, const Observation *observation, const void *body)
{
	const AddressSpace *space =
		g_hash_table_lookup(unwinder->spaces, GUINT_TO_POINTER(observation->pid));
	NoteFrame frames[NOTE_MAX_FRAMES];
	unsigned n_frames = 0;
	uint64_t id;

	if (!space || !space->attached || observation->size == 0)
		return 0;
	unwinder->registers = body;
	unwinder->n_bytes = observation->size - sizeof(FrameRegisters);
	unwinder->n_calls = 0;
	dwfl_getthread_frames(space->dwfl, observation->thread, take_frame, unwinder);

	id = note_hash(space->id, unwinder->calls, unwinder->n_calls * sizeof(*unwinder->calls));
	if (stack_table_find(unwinder->table, id))
		return stack_table_find(unwinder->table, id);
	/* How the C library sleeps is no part of the call site. */
	for (unsigned i = 0; i < unwinder->n_calls; i++) {
		bool in_libc;

		frames[n_frames] = place_call(unwinder, space->dwfl, unwinder->calls[i], &in_libc);
		n_frames += n_frames > 0 || !in_libc;
	}
	if (n_frames > 0)
		stack_table_add_stack(unwinder->table, id, frames, n_frames);
	return stack_table_find(unwinder->table, id);
}
