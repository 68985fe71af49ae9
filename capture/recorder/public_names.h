/* Which names of atoms, extensions, fonts and colours a trace may keep.
 *
 * A program can put anything in such a name: some put the user, the host, the machine id or a
 * document's path there. So a name is kept only where there is reason to think it public. */
#pragma once

#include <glib.h>

#include "protocol/x11/wire/message.h"

typedef struct PublicNames PublicNames;

PublicNames *public_names_new(void);
void public_names_free(PublicNames *names);

/* Whether the name is well known, or was added. */
bool public_names_has(PublicNames *names, X11TextKind kind, const char *name);
void public_names_add(PublicNames *names, const char *name);
