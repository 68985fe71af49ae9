/* Finds the real libxcb behind our hooks. */
#include "capture/stacks/preload/libxcb.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

enum {
	REMEMBERED = 256,
};

/* The copy that the program was linked with, if any, serves every caller. */
static Libxcb linked;
static pthread_once_t linked_once = PTHREAD_ONCE_INIT;

static struct {
	_Atomic(xcb_connection_t *) connection;
	Libxcb libxcb;
} remembered[REMEMBERED];
static atomic_uint n_remembered;

static Libxcb
look_up(void *handle)
{
#define LOOK_UP(name) .name = dlsym(handle, "xcb_" #name),
	Libxcb libxcb = { LIBXCB_FUNCTIONS(LOOK_UP) };
#undef LOOK_UP

	dlerror();
	return libxcb;
}

static void
look_up_linked(void)
{
	linked = look_up(RTLD_NEXT);
}

static void *
open_module_at(const void *address)
{
	Dl_info info;

	return dladdr(address, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

Libxcb
libxcb_for_caller(const void *caller)
{
	pthread_once(&linked_once, look_up_linked);
	if (linked.connect)
		return linked;

	/* Sought by a function that we do not hook, lest we find ourselves. */
	void *module = open_module_at(caller);
	void *function = module ? dlsym(module, "xcb_get_file_descriptor") : NULL;
	void *library = function ? open_module_at(function) : NULL;

	if (module)
		dlclose(module);

	/* The library stays open, because we keep pointers into it. */
	return look_up(library ? library : dlopen("libxcb.so.1", RTLD_LAZY));
}

void
libxcb_remember(xcb_connection_t *connection, const Libxcb *libxcb)
{
	if (linked.connect)
		return;

	/* The address may be that of a connection since closed. */
	for (unsigned i = 0; i < REMEMBERED; i++) {
		if (remembered[i].connection == connection)
			remembered[i].connection = NULL;
	}

	unsigned slot = n_remembered++ % REMEMBERED;

	remembered[slot].connection = NULL;
	remembered[slot].libxcb = *libxcb;
	remembered[slot].connection = connection;
}

Libxcb
libxcb_for_connection(xcb_connection_t *connection, const void *caller)
{
	for (unsigned i = 0; i < n_remembered && i < REMEMBERED; i++) {
		if (remembered[i].connection == connection)
			return remembered[i].libxcb;
	}

	Libxcb libxcb = libxcb_for_caller(caller);

	libxcb_remember(connection, &libxcb);
	return libxcb;
}
