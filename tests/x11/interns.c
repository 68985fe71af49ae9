/* Interns a constant, and then each of its arguments. */
#include <stdlib.h>
#include <string.h>
#include <xcb/xcb.h>

int
main(int argc, char **argv)
{
	xcb_connection_t *x = xcb_connect(NULL, NULL);

	for (int i = 0; i < argc; i++) {
		const char *name = i == 0 ? "OWN_CONSTANT" : argv[i];

		free(xcb_intern_atom_reply(x, xcb_intern_atom(x, 0, strlen(name), name), NULL));
	}
	xcb_disconnect(x);
	return 0;
}
