/* Finds which of a process's sockets are connected to displays. */
#include "capture/attach/peers.h"

#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/un.h>
#include <unistd.h>
#include <xcb/xcb.h>

#include "capture/recorder.h"
#include "common/cookie.h"
#include "common/process.h"

enum {
	N_REGISTERED_PORTS = 64, /* those that IANA gives to X */
};

bool
peer_is_display(RealDisplay *display)
{
	static const char stem[] = "/.X11-unix/X";
	const struct sockaddr_storage *address = &display->address.storage;
	/* IPv6 has its port in the same place. */
	uint16_t port = ntohs(((const struct sockaddr_in *)address)->sin_port);
	const char *name = memmem(address, display->address.length, stem, strlen(stem));

	if (address->ss_family != AF_UNIX) {
		display->number = port - X_TCP_PORT;
		return (address->ss_family == AF_INET || address->ss_family == AF_INET6) &&
		       x11_is_display_port(port);
	}
	if (name)
		display->number = (int)strtol(name + strlen(stem), NULL, 10);
	return name != NULL;
}

/* Copies one attribute of a Unix socket to `value`, and returns its length or 0. */
static size_t
ask_about_unix(int diag_fd, uint32_t inode, unsigned show, unsigned type, void *value, size_t size)
{
	struct {
		struct nlmsghdr header;
		struct unix_diag_req body;
	} request = { { sizeof(request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0 },
		      { .sdiag_family = AF_UNIX,
		        .udiag_ino = inode,
		        .udiag_show = show,
		        .udiag_cookie = { UINT32_MAX, UINT32_MAX } } };
	struct {
		struct nlmsghdr header;
		struct unix_diag_msg body;
		struct rtattr first; /* that asked for comes ahead of those always given */
		char value[256];
	} reply = { 0 };

	if (send(diag_fd, &request, sizeof(request), 0) < 0 ||
	    recv(diag_fd, &reply, sizeof(reply), 0) < 0 ||
	    reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY || reply.first.rta_type != type ||
	    reply.first.rta_len <= sizeof(reply.first))
		return 0;
	size = MIN(size, reply.first.rta_len - sizeof(reply.first));
	memcpy(value, reply.value, size);
	return size;
}

static bool
find_unix_peer(int diag_fd, XPeer *peer)
{
	DisplayAddress *address = &peer->display.address;
	struct sockaddr_un *named = (struct sockaddr_un *)&address->storage;
	uint32_t other = 0;

	if (!ask_about_unix(diag_fd, peer->inode, UDIAG_SHOW_PEER, UNIX_DIAG_PEER, &other,
	                    sizeof(other)))
		return false;
	named->sun_family = AF_UNIX;
	address->length = offsetof(struct sockaddr_un, sun_path) +
	                  ask_about_unix(diag_fd, other, UDIAG_SHOW_NAME, UNIX_DIAG_NAME,
	                                 named->sun_path, sizeof(named->sun_path));
	return peer_is_display(&peer->display);
}

/* /proc prints an address as 32-bit words, each as it lies in memory. */
static DisplayAddress
parse_address(const char *hex, uint16_t port)
{
	DisplayAddress address = { .length = sizeof(struct sockaddr_in6) };
	struct sockaddr_in6 *ipv6 = (struct sockaddr_in6 *)&address.storage;
	struct sockaddr_in *ipv4 = (struct sockaddr_in *)&address.storage;
	size_t n_words = strlen(hex) / 8;
	uint32_t *words = n_words == 1 ? &ipv4->sin_addr.s_addr : ipv6->sin6_addr.s6_addr32;

	for (size_t i = 0; i < n_words; i++) {
		g_autofree char *word = g_strndup(hex + 8 * i, 8);

		words[i] = strtoul(word, NULL, 16);
	}
	ipv4->sin_family = n_words == 1 ? AF_INET : AF_INET6;
	ipv4->sin_port = htons(port);
	return address;
}

/* Other services have ports among the displays', as Redis has 6379. We must not connect to one. */
static bool
is_known_display(const RealDisplay *display)
{
	Xauth *cookie = cookie_find(&display->address.storage, display->number);
	g_autofree char *host = NULL;
	int number = -1;

	XauDisposeAuth(cookie);
	xcb_parse_display(NULL, &host, &number, NULL);
	return cookie || display->number == number || display->number < N_REGISTERED_PORTS;
}

static void
add_tcp_peers(GArray *peers, uint32_t pid, const char *table, GHashTable *inodes)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/net/%s", pid, table);
	FILE *file = g_hash_table_size(inodes) ? fopen(path, "re") : NULL;
	char line[256], hex[33], port[5], inode[21];

	while (file && fgets(line, sizeof(line), file)) {
		XPeer peer = { 0 };

		if (sscanf(line, "%*s %*s %32[0-9A-F]:%4s %*s %*s %*s %*s %*s %*s %20s", hex, port,
		           inode) != 3)
			continue;
		peer.inode = strtoull(inode, NULL, 10);
		peer.display.address = parse_address(hex, strtoul(port, NULL, 16));
		if (g_hash_table_remove(inodes, GSIZE_TO_POINTER(peer.inode)) &&
		    peer_is_display(&peer.display) && is_known_display(&peer.display))
			g_array_append_val(peers, peer);
	}
	if (file)
		fclose(file);
}

GArray *
peers_list(uint32_t pid)
{
	GArray *peers = g_array_new(false, false, sizeof(XPeer));
	g_autoptr(GArray) fds = process_list(pid, "fd");
	g_autoptr(GHashTable) inodes = g_hash_table_new(NULL, NULL);
	int diag_fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);

	for (unsigned i = 0; i < fds->len; i++) {
		XPeer peer = { .inode = process_socket(pid, g_array_index(fds, int, i)) };

		if (peer.inode && g_hash_table_add(inodes, GSIZE_TO_POINTER(peer.inode)) &&
		    find_unix_peer(diag_fd, &peer))
			g_array_append_val(peers, peer);
	}
	close(diag_fd);
	add_tcp_peers(peers, pid, "tcp", inodes);
	add_tcp_peers(peers, pid, "tcp6", inodes);
	return peers;
}
