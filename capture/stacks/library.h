/* Gets the preload library into the command. */
#pragma once

#include <glib.h>

#include "capture/stacks/notes.h"

typedef struct {
	NoteRing *ring;
	char *ring_name;
	char *path;        /* as LD_PRELOAD gets it */
	char *link_folder; /* or NULL */
} PreloadLibrary;

PreloadLibrary *preload_library_new(bool stacks, GError **error);
void preload_library_free(PreloadLibrary *library);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PreloadLibrary, preload_library_free)

/* Takes an environment, and returns it with what `program` needs to load the library, if it can. */
char **preload_library_environment(const PreloadLibrary *library, const char *program, char **envp);
