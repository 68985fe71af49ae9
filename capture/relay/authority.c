/* Presents the user's cookie for the real display on behalf of the relay's clients. */
#include "capture/relay/authority.h"

#include "common/cookie.h"
#include "protocol/x11/wire/protocol.h"
#include "protocol/x11/wire/setup.h"

/* The client's setup: these offsets, then the scheme's name and its data, each padded. */
enum {
	SETUP_NAME_LENGTH = 6,
	SETUP_DATA_LENGTH = 8,
};

struct Authority {
	Xauth *real;      /* or NULL */
	Xauth *unrelated; /* what the file happens to hold for the private display's number, or NULL
	                   */
};

Authority *
authority_new(const RealDisplay *real, const PrivateDisplay *private)
{
	Authority *authority = g_new0(Authority, 1);

	authority->real = cookie_find(&real->address.storage, real->number);
	authority->unrelated = cookie_find_local(private->number);
	return authority;
}

void
authority_free(Authority *authority)
{
	if (!authority)
		return;
	XauDisposeAuth(authority->real);
	XauDisposeAuth(authority->unrelated);
	g_free(authority);
}

static size_t
setup_field(const uint8_t *setup, size_t offset)
{
	return slice_u16((Slice){ setup, X11_CLIENT_SETUP_HEADER, x11_is_little_endian(setup[0]) },
	                 offset);
}

static size_t
setup_length(const uint8_t *setup)
{
	return X11_CLIENT_SETUP_HEADER + x11_pad(setup_field(setup, SETUP_NAME_LENGTH)) +
	       x11_pad(setup_field(setup, SETUP_DATA_LENGTH));
}

size_t
authority_setup_length(const uint8_t *bytes, size_t length)
{
	return length >= X11_CLIENT_SETUP_HEADER && length >= setup_length(bytes)
	               ? setup_length(bytes)
	               : 0;
}

/* A cookie of the client's own may be an untrusted one, as ssh -X makes. Ours would promote it. */
static bool
has_own_cookie(const Authority *authority, const uint8_t *setup)
{
	const uint8_t *data =
		setup + X11_CLIENT_SETUP_HEADER + x11_pad(setup_field(setup, SETUP_NAME_LENGTH));
	size_t length = setup_field(setup, SETUP_DATA_LENGTH);
	const Xauth *unrelated = authority->unrelated;

	if (unrelated && length == unrelated->data_length &&
	    memcmp(data, unrelated->data, length) == 0)
		return false;
	return length > 0;
}

static void
append_padded(GByteArray *out, const void *bytes, size_t length)
{
	static const uint8_t padding[3];

	g_byte_array_append(out, bytes, length);
	g_byte_array_append(out, padding, x11_pad(length) - length);
}

void
authority_rewrite_setup(const Authority *authority, const uint8_t *setup, GByteArray *out)
{
	static const Xauth none;
	const Xauth *cookie = authority->real ? authority->real : &none;
	uint16_t lengths[2] = { cookie->name_length, cookie->data_length };

	if (has_own_cookie(authority, setup)) {
		g_byte_array_append(out, setup, setup_length(setup));
		return;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(lengths); i++)
		lengths[i] = x11_is_little_endian(setup[0]) ? GUINT16_TO_LE(lengths[i])
		                                            : GUINT16_TO_BE(lengths[i]);

	uint8_t header[X11_CLIENT_SETUP_HEADER] = { 0 };

	memcpy(header, setup, SETUP_NAME_LENGTH);
	memcpy(header + SETUP_NAME_LENGTH, lengths, sizeof(lengths));
	g_byte_array_append(out, header, sizeof(header));
	append_padded(out, cookie->name, cookie->name_length);
	append_padded(out, cookie->data, cookie->data_length);
}
