/* What the relay alters in a request stream, however the stream is cut. */
#include "capture/relay/remote.h"

#include <glib.h>

enum {
	BIG_REQUESTS = 133,
	MIT_SHM = 130,
	UNQUERIED = 131,
	FILL = 0x11,
};

typedef struct {
	Remote *remote;
	bool big_endian;
	size_t piece;
	uint16_t x_seq;
} Session;

static void
put(const Session *session, uint8_t *at, size_t size, uint32_t value)
{
	for (size_t i = 0; i < size; i++)
		at[session->big_endian ? size - 1 - i : i] = value >> 8 * i;
}

static void
send_request(Session *session, uint8_t *bytes, size_t length)
{
	for (size_t at = 0; at < length; at += session->piece)
		remote_alter_requests(session->remote, bytes + at,
		                      MIN(session->piece, length - at));
	session->x_seq++;
}

static void
respond(const Session *session, const uint8_t *bytes, size_t length)
{
	for (size_t at = 0; at < length; at += session->piece)
		remote_watch_responses(session->remote, bytes + at,
		                       MIN(session->piece, length - at));
}

/* The reply comes after an event with the same number, whose body looks like a wrong reply. */
static void
query(Session *session, const char *name, uint8_t major)
{
	uint8_t request[32] = { 98 };
	size_t words = 2 + (strlen(name) + 3) / 4;
	uint8_t responses[96] = { 35, [32] = 1, [40] = 1, UNQUERIED, [64] = 1, [72] = 1, major };

	put(session, request + 2, 2, words);
	put(session, request + 4, 2, strlen(name));
	g_strlcpy((char *)request + 8, name, sizeof(request) - 8);
	send_request(session, request, 4 * words);

	put(session, responses + 4, 4, 8);
	for (size_t at = 0; at < sizeof(responses); at += 32)
		put(session, responses + at + 2, 2, session->x_seq);
	respond(session, responses, sizeof(responses));
}

/* Sends a request of 48 bytes, and checks that the four at `spoilt`, unless 0, alone changed. */
static void
check_request(Session *session, uint8_t major, uint8_t minor, bool big, size_t spoilt)
{
	uint8_t request[48], expected[48];

	memset(request, FILL, sizeof(request));
	request[0] = major;
	request[1] = minor;
	put(session, request + 2, 2, big ? 0 : sizeof(request) / 4);
	if (big)
		put(session, request + 4, 4, sizeof(request) / 4);
	memcpy(expected, request, sizeof(request));
	if (spoilt)
		memset(expected + spoilt, 0xff, 4);
	send_request(session, request, sizeof(request));
	g_assert_cmpmem(request, sizeof(request), expected, sizeof(expected));
}

static void
run_session(Session *session)
{
	uint8_t setup[20] = { 1 };
	uint8_t length_zero[4] = { 127 };
	uint8_t enable[4] = { BIG_REQUESTS };

	put(session, setup + 6, 2, 3);
	respond(session, setup, sizeof(setup));
	check_request(session, MIT_SHM, 1, false, 0);
	send_request(session, length_zero, sizeof(length_zero));

	query(session, "MIT-SHM", MIT_SHM);
	query(session, "MIT-SHMX", UNQUERIED);
	check_request(session, MIT_SHM, 1, false, 8);
	check_request(session, MIT_SHM, 3, false, 0);
	check_request(session, UNQUERIED, 1, false, 0);

	query(session, "BIG-REQUESTS", BIG_REQUESTS);
	put(session, enable + 2, 2, 1);
	send_request(session, enable, sizeof(enable));
	check_request(session, 72, 1, true, 0);
	check_request(session, MIT_SHM, 1, true, 12);
}

static void
test_only_sharing_is_spoilt(void)
{
	for (int big_endian = 0; big_endian < 2; big_endian++) {
		for (size_t piece = 1; piece <= 96; piece++) {
			g_autofree Remote *remote = remote_new(!big_endian);

			run_session(&(Session){ remote, big_endian, piece, 0 });
		}
	}
}

int
main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/remote/only-sharing-is-spoilt", test_only_sharing_is_spoilt);
	return g_test_run();
}
