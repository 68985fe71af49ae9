/* What each request and event means, beyond the layout that xcb-proto gives. */
#pragma once

#include <stdbool.h>

typedef enum {
	X11_ROLE_NONE,

	/* Requests without a reply. */
	X11_ROLE_DRAW,    /* on `subject` */
	X11_ROLE_PREPARE, /* serves drawing, and causes no event */
	X11_ROLE_CREATE,  /* `subject`, from `other`: a parent, a drawable or a visual */
	X11_ROLE_FREE,    /* `subject`, and all that depends on it */
	X11_ROLE_DESTROY_CHILDREN,
	X11_ROLE_REPARENT, /* `subject` into `other` */
	X11_ROLE_MAP,
	X11_ROLE_MAP_CHILDREN,
	X11_ROLE_UNMAP,
	X11_ROLE_CONFIGURE,
	X11_ROLE_CHANGE_ATTRIBUTES,
	X11_ROLE_CHANGE_PROPERTY,
	X11_ROLE_SEND_EVENT,
	X11_ROLE_CONVERT_SELECTION,
	X11_ROLE_GRAB_SERVER,
	X11_ROLE_UNGRAB_SERVER,

	/* Queries. */
	X11_ROLE_SYNC,
	X11_ROLE_ALLOC_COLOUR,
	X11_ROLE_INTERN_ATOM,
	X11_ROLE_ATOM_NAME,
	X11_ROLE_QUERY_EXTENSION,
	X11_ROLE_LOOKUP,   /* by a name that the program knows from the start */
	X11_ROLE_VERSION,  /* an extension's first request */
	X11_ROLE_DESCRIBE, /* its answer is what the resource's owner chose */
	X11_ROLE_GET_PROPERTY,
	X11_ROLE_READ_PIXELS,
	X11_ROLE_POLL, /* asks for the state of the moment, so cannot be asked ahead */

	/* Events. */
	X11_ROLE_PRESS,    /* of a key or button */
	X11_ROLE_INPUT,    /* anything else that the user causes */
	X11_ROLE_EXPOSURE, /* programs paint on getting it */
	X11_ROLE_DRAWN,    /* says that drawing has been done */
	X11_ROLE_CLIENT_MESSAGE,
	X11_ROLE_SELECTION_NOTIFY,
} X11Role;

/* Whether a request is made in order to get an event, from the server or from another client. */
static inline bool
x11_role_brings_event(X11Role role)
{
	return (role >= X11_ROLE_REPARENT && role <= X11_ROLE_CONFIGURE) ||
	       role == X11_ROLE_SEND_EVENT || role == X11_ROLE_CONVERT_SELECTION;
}

/* Whether a program knows from its start that it will make this query. */
static inline bool
x11_role_is_known_ahead(X11Role role)
{
	return role >= X11_ROLE_INTERN_ATOM && role <= X11_ROLE_VERSION;
}

typedef enum {
	X11_RESOURCE_UNKNOWN,
	X11_RESOURCE_ROOT,
	X11_RESOURCE_TOP_LEVEL,
	X11_RESOURCE_CHILD, /* in the table: any window, since its parent decides */
	X11_RESOURCE_PIXMAP,
	X11_RESOURCE_BACK_BUFFER,
	X11_RESOURCE_PICTURE,
	X11_RESOURCE_GLX_WINDOW,
	X11_RESOURCE_COLORMAP,
} X11ResourceKind;

/* What the user did to bring an event about. */
typedef enum {
	X11_INPUT_NONE,
	X11_INPUT_KEY,
	X11_INPUT_BUTTON,
	X11_INPUT_BUTTON_RELEASE,
	X11_INPUT_MOTION,
	X11_INPUT_MODIFIERS,
	X11_INPUT_RESIZE, /* if the client did not ask for it */
} X11Input;

/* The kind of name that a request, or for GetAtomName its reply, has after its fixed part. */
typedef enum {
	X11_TEXT_NONE,
	X11_TEXT_ATOM,
	X11_TEXT_COLOUR,
	X11_TEXT_EXTENSION,
	X11_TEXT_FONT,
} X11TextKind;

/* Requests that change how later bytes are framed or paired. */
typedef enum {
	X11_FRAMING_USUAL,
	X11_FRAMING_BIG_REQUESTS,
	X11_FRAMING_FONT_SERIES, /* these three have a series of replies */
	X11_FRAMING_RECORD_SERIES,
	X11_FRAMING_PRINT_SERIES,
	X11_FRAMING_GLX_CONFIGS, /* old servers give its reply the wrong length */
	X11_FRAMING_GLX_VENDOR,  /* may stand for the former */
} X11Framing;

typedef struct {
	X11Role role;
	/* Names of fields, between spaces, of which the first present counts; or NULL. */
	const char *subject, *other;
	X11ResourceKind creates;
	/* A trace may say that the answer was the same as before. No such query reads the
	 * keyboard, the pointer, the focus or pixels. */
	bool comparable;
	X11TextKind text;
	X11Framing framing;
	X11Input input;
} X11Meaning;

/* `name` is as in a trace: "RENDER:Composite". Never NULL. It is a search: keep the result. */
const X11Meaning *x11_request_meaning(const char *name);
const X11Meaning *x11_event_meaning(const char *name);

/* Where the first of `wanted`, a meaning's `subject` or `other`, stands in `names`; or -1. */
int x11_meaning_find_field(const char *wanted, const char *const *names, unsigned n_names);
