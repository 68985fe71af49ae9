/* The state of one X server, as far as its clients' requests show it: screens, atoms, the grab,
 * and resources by owner. It is fed from the wire or from a trace.
 *
 * A client is any number but 0 that the caller gives to a connection. Requests are taken to
 * succeed. Beyond the limits below, new resources and atoms stay unknown. */
#pragma once

#include <glib.h>

#include "protocol/x11/model/screen.h"
#include "protocol/x11/schema/meaning.h"

enum {
	X11_MAX_RESOURCES = 1 << 18,
	X11_MAX_ATOMS = 1 << 16,
	X11_MAX_WINDOW_DEPTH = 256,
};

typedef struct X11Server X11Server;

X11Server *x11_server_new(void);
void x11_server_free(X11Server *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X11Server, x11_server_free)

/* The server accepted a client. One whose setup was not seen need not join. */
void x11_server_join(X11Server *server, uint32_t client, uint32_t resource_base,
                     uint32_t resource_mask, const X11Screen *screens, unsigned n_screens);
/* Frees its resources and ends its grab. */
void x11_server_leave(X11Server *server, uint32_t client);
/* Takes any request, with the values of the fields that its meaning names, or 0. */
void x11_server_request(X11Server *server, uint32_t client, const X11Meaning *meaning,
                        uint32_t subject, uint32_t other);
/* A window that was there already. It is the client's in whose range it lies. */
void x11_server_add_window(X11Server *server, uint32_t id, uint32_t parent);
/* From a reply to InternAtom or GetAtomName. A NULL `name` forgets any earlier one. */
void x11_server_name_atom(X11Server *server, uint32_t atom, const char *name);

/* A top-level stays one when another client, such as a window manager, reparents it. */
X11ResourceKind x11_server_kind(const X11Server *server, uint32_t id);

typedef enum {
	X11_TARGET_UNKNOWN, /* the drawable was not seen being made */
	X11_TARGET_OFF_SCREEN,
	X11_TARGET_WINDOW,
} X11Target;

/* Where drawing on `id` goes; `window` may be NULL. A back buffer is off the screen: it is the
 * SwapBuffers that draws on the window. */
X11Target x11_server_target(const X11Server *server, uint32_t id, uint32_t *window);
/* The client in whose range the id lies, or that was seen to create it; or 0. */
uint32_t x11_server_owner(const X11Server *server, uint32_t id);
/* Only a colormap of a root's visual can be known to be TrueColor. */
bool x11_server_is_true_colour(const X11Server *server, uint32_t colormap);
/* NULL if unknown. It lasts until the atom is given another name. */
const char *x11_server_atom(const X11Server *server, uint32_t atom);
unsigned x11_server_n_clients(const X11Server *server);
/* The client that has grabbed the server, or 0. */
uint32_t x11_server_grabber(const X11Server *server);
