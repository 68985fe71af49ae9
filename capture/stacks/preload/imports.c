/* Redirects a library's calls by writing in its global offset table, as the dynamic linker does. */
#include "capture/stacks/preload/imports.h"

#include <link.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define SYMBOL_OF(info) _ElfW(ELF, __ELF_NATIVE_CLASS, R_SYM)(info)

typedef struct {
	uintptr_t address;
	const char *prefix;
	const Redirection *redirections;
	size_t count;
} ImportSearch;

static const ElfW(Phdr) *
	find_segment(const struct dl_phdr_info *module, unsigned type, uintptr_t holding)
{
	for (int i = 0; i < module->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &module->dlpi_phdr[i];

		if (segment->p_type == type &&
		    (!holding || holding - module->dlpi_addr - segment->p_vaddr < segment->p_memsz))
			return segment;
	}
	return NULL;
}

static uintptr_t
dynamic_value(const struct dl_phdr_info *module, int tag)
{
	const ElfW(Phdr) *segment = find_segment(module, PT_DYNAMIC, 0);

	for (const ElfW(Dyn) *entry = (void *)(module->dlpi_addr + segment->p_vaddr);
	     entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag == tag)
			return entry->d_un.d_val;
	}
	return 0;
}

/* On most processors the dynamic linker has already added the module's address. */
static const void *
dynamic_table(const struct dl_phdr_info *module, int tag)
{
	uintptr_t value = dynamic_value(module, tag);

	return (const void *)(value < module->dlpi_addr ? value + module->dlpi_addr : value);
}

static void **
find_slot(const struct dl_phdr_info *module, int table_tag, int size_tag, const char *name)
{
	const ElfW(Sym) *symbols = dynamic_table(module, DT_SYMTAB);
	const char *names = dynamic_table(module, DT_STRTAB);
	const ElfW(Rela) *entry = dynamic_table(module, table_tag);

	for (size_t n = dynamic_value(module, size_tag) / sizeof(*entry); n > 0; n--, entry++) {
		if (strcmp(names + symbols[SYMBOL_OF(entry->r_info)].st_name, name) == 0)
			return (void **)(module->dlpi_addr + entry->r_offset);
	}
	return NULL;
}

/* Of the pages that the dynamic linker made read-only when it had filled them in. */
static bool
set_protection(const struct dl_phdr_info *module, int protection)
{
	const ElfW(Phdr) *segment = find_segment(module, PT_GNU_RELRO, 0);
	uintptr_t mask = -(uintptr_t)getpagesize();

	if (!segment)
		return true;

	uintptr_t start = module->dlpi_addr + segment->p_vaddr;

	return mprotect((void *)(start & mask),
	                ((start + segment->p_memsz) & mask) - (start & mask), protection) == 0;
}

/* dl_iterate_phdr() lets one thread at a time in here. */
static int
visit_module(struct dl_phdr_info *module, size_t size, void *data)
{
	const ImportSearch *search = data;

	if (!find_segment(module, PT_LOAD, search->address))
		return 0;
	if (strncmp(basename(module->dlpi_name), search->prefix, strlen(search->prefix)) != 0 ||
	    dynamic_value(module, DT_PLTREL) == DT_REL)
		return 1;

	void **slots[search->count];

	for (size_t i = 0; i < search->count; i++) {
		const char *name = search->redirections[i].name;

		/* Code that was built with -fno-plt has only the second table. */
		slots[i] = find_slot(module, DT_JMPREL, DT_PLTRELSZ, name)
		                   ?: find_slot(module, DT_RELA, DT_RELASZ, name);
		if (!slots[i] || *slots[i] == search->redirections[i].replacement)
			return 1;
	}
	if (set_protection(module, PROT_READ | PROT_WRITE)) {
		for (size_t i = 0; i < search->count; i++)
			*slots[i] = search->redirections[i].replacement;
		set_protection(module, PROT_READ);
	}
	return 1;
}

void
imports_redirect(const void *address, const char *prefix, const Redirection *redirections,
                 size_t count)
{
	dl_iterate_phdr(visit_module,
	                &(ImportSearch){ (uintptr_t)address, prefix, redirections, count });
}
