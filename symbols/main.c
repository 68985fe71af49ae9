/* xcap-symbols: names addresses for xcap and the analysis. As a process of its own it can be slow,
 * hang on a network or crash on a strange file, and neither the application nor the trace suffers.
 *
 * A question is a line: a hexadecimal offset, the module's identity and its path or name, between
 * spaces. The identity is the build id in hexadecimal or, without one, "@" and the time of
 * modification. The answer is a line for each frame, innermost first, with the line number, file
 * and function between tabs; then an empty line. What is unknown is empty, or 0. */
#include <dwarf.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/text.h"
#include "symbols/files.h"

/* From the C++ run-time library, whose header is not for C. */
char *__cxa_demangle(const char *name, char *buffer, size_t *length, int *status);

typedef struct {
	const char *name;
	GElf_Addr address;
	uint64_t size;
	bool global;
} SymbolExtent;

typedef struct {
	Dwfl *dwfl;
	GArray *symbols; /* of SymbolExtent */
} OpenModule;

/* libdw would go through the module's whole symbol table again for each address. */
static GArray *
list_symbols(Dwfl_Module *module)
{
	GArray *symbols = g_array_new(FALSE, FALSE, sizeof(SymbolExtent));
	int count = module ? dwfl_module_getsymtab(module) : 0;

	for (int i = 0; i < count; i++) {
		GElf_Sym symbol;
		SymbolExtent extent;

		extent.name = dwfl_module_getsym_info(module, i, &symbol, &extent.address, NULL,
		                                      NULL, NULL);
		if (!extent.name || !*extent.name || GELF_ST_TYPE(symbol.st_info) == STT_TLS ||
		    symbol.st_shndx == SHN_UNDEF)
			continue;
		extent.size = symbol.st_size;
		extent.global = GELF_ST_BIND(symbol.st_info) == STB_GLOBAL;
		g_array_append_val(symbols, extent);
	}
	return symbols;
}

static OpenModule *
open_module_new(const char *identity, const char *path)
{
	Dwfl *dwfl;
	Dwfl_Module *module = module_file_open(identity, path, &dwfl);
	OpenModule *opened = g_new(OpenModule, 1);

	*opened = (OpenModule){ dwfl, list_symbols(module) };
	return opened;
}

static void
open_module_free(void *data)
{
	OpenModule *opened = data;

	g_array_unref(opened->symbols);
	dwfl_end(opened->dwfl);
	g_free(opened);
}

/* Of a file, only the base name: its folders may name the user. */
static void
print_frame(const char *function, const char *file, unsigned line)
{
	bool mangled = function && g_str_has_prefix(function, "_Z");
	g_autofree char *plain = mangled ? __cxa_demangle(function, NULL, NULL, NULL) : NULL;
	g_autofree char *safe_function = text_printable(plain ?: function ?: "", -1);
	g_autofree char *base = file ? g_path_get_basename(file) : NULL;
	g_autofree char *safe_file = text_printable(base ?: "", -1);

	printf("%u\t%s\t%s\n", file ? line : 0, safe_file, safe_function);
}

/* The nearest symbol is not good enough: in a stripped library it is some other function. */
static char *
enclosing_symbol(const GArray *symbols, Dwarf_Addr address)
{
	const SymbolExtent *best = NULL;

	for (unsigned i = 0; i < symbols->len; i++) {
		const SymbolExtent *each = &g_array_index(symbols, SymbolExtent, i);

		if (address - each->address < each->size &&
		    (!best || each->size < best->size ||
		     (each->size == best->size && each->global > best->global)))
			best = each;
	}
	/* Without the version, or the compiler's .isra.0 and the like. */
	return best ? g_strndup(best->name, strcspn(best->name, "@.")) : NULL;
}

static bool
find_unit(Dwarf *dwarf, Dwarf_Addr address, Dwarf_Die *unit)
{
	if (dwarf_addrdie(dwarf, address, unit) && dwarf_haspc(unit, address) > 0)
		return true;

	/* Clang writes no index of addresses. */
	for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, NULL, unit, NULL) == 0;) {
		if (dwarf_haspc(unit, address) > 0)
			return true;
	}
	return false;
}

/* A C++ function's linkage name has its class; a C function's may be an internal alias. */
static const char *
function_name(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	const char *linkage =
		dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));

	return linkage && g_str_has_prefix(linkage, "_Z") ? linkage : dwarf_diename(function);
}

static Dwarf_Word
number_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) == 0 ? number : 0;
}

/* Appends the functions under `parent` that hold the address, outermost first. */
static bool
find_functions(Dwarf_Die *parent, Dwarf_Addr address, GArray *functions)
{
	Dwarf_Die die;

	for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_namespace && find_functions(&die, address, functions))
			return true;
		if (dwarf_haspc(&die, address) <= 0)
			continue;
		if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine)
			g_array_append_val(functions, die);
		find_functions(&die, address, functions);
		return true;
	}
	return false;
}

static void
print_source_frames(Dwarf_Die *unit, Dwarf_Addr address, const char *symbol)
{
	g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die));
	Dwarf_Line *place = dwarf_getsrc_die(unit, address);
	const char *file = dwarf_linesrc(place, NULL, NULL);
	Dwarf_Files *files = NULL;
	int line = 0;

	dwarf_lineno(place, &line);
	dwarf_getsrcfiles(unit, &files, NULL);
	find_functions(unit, address, functions);
	if (functions->len == 0)
		print_frame(symbol, file, line);

	for (unsigned i = functions->len; i-- > 0;) {
		Dwarf_Die *function = &g_array_index(functions, Dwarf_Die, i);

		print_frame(function_name(function), file, line);
		file = dwarf_hasattr(function, DW_AT_call_file)
		               ? dwarf_filesrc(files, number_of(function, DW_AT_call_file), NULL,
		                               NULL)
		               : NULL;
		line = number_of(function, DW_AT_call_line);
	}
}

static void
print_frames(const OpenModule *opened, Dwarf_Addr address)
{
	Dwfl_Module *module = dwfl_addrmodule(opened->dwfl, address);

	if (!module)
		return;

	g_autofree char *symbol = enclosing_symbol(opened->symbols, address);
	Dwarf_Addr bias;
	Dwarf *dwarf = dwfl_module_getdwarf(module, &bias);
	Dwarf_Die unit;

	if (dwarf && find_unit(dwarf, address - bias, &unit))
		print_source_frames(&unit, address - bias, symbol);
	else
		print_frame(symbol, NULL, 0);
}

static void
answer(GHashTable *modules, const char *question)
{
	g_auto(GStrv) words = g_strsplit(question, " ", 3);

	if (g_strv_length(words) < 3)
		return;

	const char *module = strchr(question, ' ');

	if (!g_hash_table_contains(modules, module))
		g_hash_table_insert(modules, g_strdup(module), open_module_new(words[1], words[2]));
	print_frames(g_hash_table_lookup(modules, module), g_ascii_strtoull(words[0], NULL, 16));
}

int
main(void)
{
	g_autoptr(GHashTable) modules =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, open_module_free);
	g_autofree char *line = NULL;
	size_t size = 0;

	/* So that a question never takes the processor from the application. */
	sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 });

	/* The library's own defaults wait for minutes. */
	g_setenv("DEBUGINFOD_TIMEOUT", G_STRINGIFY(DEBUGINFOD_PATIENCE_S), FALSE);
	g_setenv("DEBUGINFOD_RETRY_LIMIT", "0", FALSE);
	g_setenv("DEBUGINFOD_MAXTIME", "30", FALSE);

	while (getline(&line, &size, stdin) > 0) {
		answer(modules, g_strchomp(line));
		putchar('\n');
		fflush(stdout);
	}
	return EXIT_SUCCESS;
}
