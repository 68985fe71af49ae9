/* Patterns of waiting, with no X library, so that nothing can be seen of them but their traffic.
 * They are those of xcb.c. The server must not ask for a cookie, or XAUTHORITY must hold only one.
 */
#include <netdb.h>
#include <netinet/tcp.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "pattern.h"

#define COOKIE_NAME "MIT-MAGIC-COOKIE-1"

enum {
	X_TCP_PORT = 6000,
	COOKIE_BYTES = 16,
	GET_INPUT_FOCUS = 43,
	REPLY_BYTES = 32,
};

static int server = -1;

static bool
connect_to(const struct sockaddr *address, socklen_t length)
{
	server = socket(address->sa_family, SOCK_STREAM, 0);
	setsockopt(server, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	return connect(server, address, length) == 0;
}

/* DISPLAY is :N, HOST:N or [HOST]:N. */
static bool
connect_to_display(const char *display)
{
	const char *colon = strrchr(display, ':');
	int number = colon ? (int)strtol(colon + 1, NULL, 10) : 0, bracket = *display == '[';
	struct sockaddr_un local = { .sun_family = AF_UNIX };
	struct addrinfo *remote;
	char host[256], port[16];

	if (!colon || colon == display) {
		snprintf(local.sun_path, sizeof(local.sun_path), "/tmp/.X11-unix/X%d", number);
		return colon && connect_to((struct sockaddr *)&local, sizeof(local));
	}
	snprintf(host, sizeof(host), "%.*s", (int)(colon - display) - 2 * bracket,
	         display + bracket);
	snprintf(port, sizeof(port), "%d", X_TCP_PORT + number);
	if (getaddrinfo(host, port, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &remote) != 0)
		return false;

	bool connected = connect_to(remote->ai_addr, remote->ai_addrlen);

	freeaddrinfo(remote);
	return connected;
}

static void
send_bytes(const void *bytes, size_t length)
{
	if (write(server, bytes, length) != (ssize_t)length)
		exit(EXIT_FAILURE);
}

static void
receive_bytes(void *bytes, size_t length)
{
	if (recv(server, bytes, length, MSG_WAITALL) != (ssize_t)length)
		exit(EXIT_FAILURE);
}

/* The cookie is the last field of an entry. */
static bool
read_cookie(uint8_t *cookie)
{
	FILE *file = fopen(getenv("XAUTHORITY") ?: "", "re");
	bool found = file && fseek(file, -COOKIE_BYTES, SEEK_END) == 0 &&
	             fread(cookie, COOKIE_BYTES, 1, file) == 1;

	if (file)
		fclose(file);
	return found;
}

static bool
open_display(void)
{
	struct {
		uint8_t byte_order, pad;
		uint16_t major, minor, name_length, cookie_length, pad2;
		char name[20];
		uint8_t cookie[COOKIE_BYTES];
	} setup = { __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? 'l' : 'B', .major = 11,
		    .name_length = strlen(COOKIE_NAME), .cookie_length = COOKIE_BYTES,
		    .name = COOKIE_NAME };
	struct {
		uint8_t success, pad;
		uint16_t major, minor, words;
	} reply;
	static uint32_t rest[UINT16_MAX];

	if (!read_cookie(setup.cookie))
		setup.name_length = setup.cookie_length = 0;
	if (!connect_to_display(getenv("DISPLAY") ?: ""))
		return false;
	send_bytes(&setup, setup.name_length ? sizeof(setup) : offsetof(typeof(setup), name));
	receive_bytes(&reply, sizeof(reply));
	receive_bytes(rest, reply.words * sizeof(*rest));
	return reply.success == 1;
}

static void
ask(void)
{
	const struct {
		uint8_t opcode, pad;
		uint16_t words;
	} request = { GET_INPUT_FOCUS, 0, 1 };

	send_bytes(&request, sizeof(request));
}

static void
with_window(int count, int window)
{
	uint8_t reply[REPLY_BYTES];

	for (int i = 0; i < count + window; i++) {
		if (i >= window)
			receive_bytes(reply, sizeof(reply));
		if (i < count)
			ask();
	}
}

static void
serial(int count)
{
	with_window(count, 1);
}

static void
pipelined(int count)
{
	with_window(count, PIPELINE_WINDOW);
}

static void
never_waits(int count)
{
	uint8_t replies[1024];

	for (int i = 0; i < count; i++) {
		ask();
		usleep(ASK_US);
		recv(server, replies, sizeof(replies), MSG_DONTWAIT);
	}
}

int
main(int argc, char **argv)
{
	static const Pattern patterns[] = {
		{ "serial", serial },
		{ "pipelined", pipelined },
		{ "never-waits", never_waits },
		{ 0 },
	};

	return pattern_main(argc, argv, patterns, &(PatternClient){ open_display });
}
