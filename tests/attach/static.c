/* A static program that speaks X itself: static SOCKET. It does as subject.c, with ten round trips.
 */
#undef NDEBUG
#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static int fd;
static uint16_t answer[1 << 17];

__attribute__((noinline)) static void
exchange(const char *request, size_t size, size_t answer_size)
{
	assert(write(fd, request, size) == (ssize_t)size);
	assert(recv(fd, answer, answer_size, MSG_WAITALL) == (ssize_t)answer_size);
}

int
main(int argc, char **argv)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	char byte;

	fd = socket(AF_UNIX, SOCK_STREAM, 0);
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", argv[argc - 1]);
	assert(connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0);
	exchange("l\0\x0b\0\0\0\0\0\0\0\0", 12, 8);
	assert(recv(fd, answer, 4 * (size_t)answer[3], MSG_WAITALL) > 0);
	exchange("\x2b\0\1", 4, 32);
	while (write(STDOUT_FILENO, "\n", 1) == 1 && read(STDIN_FILENO, &byte, 1) == 1) {
		for (int i = 0; i < 10; i++)
			exchange("\x2b\0\1", 4, 32);
	}
	return 0;
}
