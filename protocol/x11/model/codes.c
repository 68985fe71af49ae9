/* Which extension owns which request, event and error codes on one server. */
#include "protocol/x11/model/codes.h"

#include <glib.h>

static bool
contradicts(const X11Codes *codes, unsigned slot, X11ExtensionCodes given)
{
	const X11ExtensionCodes *known = &codes->by_major[slot];

	if (known->extension)
		return memcmp(known, &given, sizeof(given)) != 0;
	for (size_t i = 0; i < G_N_ELEMENTS(codes->by_major); i++)
		if (codes->by_major[i].extension == given.extension)
			return true;
	return false;
}

/* A server does not say how many codes an extension has. Beyond those in our tables, or the first
 * if we have none, a code may belong to an extension that nobody asked about. */
static void
claim(uint8_t *owners, size_t n_owners, int first, unsigned count, uint8_t major)
{
	if (first >= 0 && (size_t)first < n_owners)
		memset(owners + first, major, MIN(MAX(count, 1), n_owners - first));
}

void
x11_codes_learn(X11Codes *codes, uint8_t major, X11ExtensionCodes given,
                const X11Extension *extension)
{
	if (major < X11_FIRST_MAJOR)
		return;
	if (contradicts(codes, major - X11_FIRST_MAJOR, given))
		*codes = (X11Codes){ 0 };
	codes->by_major[major - X11_FIRST_MAJOR] = given;
	claim(codes->event_owners, sizeof(codes->event_owners), given.first_event - X11_FIRST_EVENT,
	      extension->events.count, major);
	claim(codes->error_owners, sizeof(codes->error_owners), given.first_error - X11_FIRST_ERROR,
	      extension->errors.count, major);
}
