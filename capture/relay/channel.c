/* Moves bytes, and the descriptors that travel with them, through non-blocking sockets. */
#include "capture/relay/channel.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

typedef union {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(CHANNEL_MAX_FDS * sizeof(int))];
} ControlMessage;

ssize_t
channel_receive(int socket, uint8_t *bytes, size_t size, ChannelFds *fds)
{
	if (!fds)
		return recv(socket, bytes, size, 0);

	ControlMessage control;
	struct msghdr message = {
		.msg_iov = &(struct iovec){ bytes, size },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = CMSG_LEN((CHANNEL_MAX_FDS - fds->count) * sizeof(int)),
	};
	ssize_t length = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
	const struct cmsghdr *header = length > 0 ? CMSG_FIRSTHDR(&message) : NULL;

	if (header && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS) {
		size_t count = (header->cmsg_len - CMSG_LEN(0)) / sizeof(int);

		memcpy(fds->fds + fds->count, CMSG_DATA(header), count * sizeof(int));
		fds->count += count;
	}
	return length;
}

ssize_t
channel_send(int socket, const uint8_t *bytes, size_t length, ChannelFds *fds)
{
	if (fds->count == 0)
		return send(socket, bytes, length, MSG_NOSIGNAL);

	ControlMessage control = { .bytes = { 0 } };
	const struct msghdr message = {
		.msg_iov = &(struct iovec){ (void *)bytes, length },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = CMSG_SPACE(fds->count * sizeof(int)),
	};

	control.header.cmsg_len = CMSG_LEN(fds->count * sizeof(int));
	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(&control.header), fds->fds, fds->count * sizeof(int));

	ssize_t sent = sendmsg(socket, &message, MSG_NOSIGNAL);

	if (sent > 0)
		channel_fds_clear(fds);
	return sent;
}

void
channel_fds_clear(ChannelFds *fds)
{
	while (fds->count > 0)
		close(fds->fds[--fds->count]);
}
