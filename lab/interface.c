/* A site's end of the link: a TUN device with its address, its route and TCP's settings. */
#include "lab/interface.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/filter.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "common/cli.h"
#include "lab/process.h"

enum {
	MAX_WINDOW = 1 << 30,
	IPV4_HEADER = 20,
	IPV6_HEADER = 40,
	TCP_HEADER = 32, /* with timestamps */
};

typedef struct {
	Interface *interface;
	const Link *link;
	GError **error;
} InterfaceSetup;

const char *
interface_address(const Link *link, LinkEnd end)
{
	return link->ipv6 ? WORDS("2001:db8::1", "2001:db8::2")[end]
	                  : WORDS("192.0.2.1", "192.0.2.2")[end];
}

const char *
interface_host(const Link *link, LinkEnd end)
{
	return link->ipv6 ? WORDS("[2001:db8::1]", "[2001:db8::2]")[end]
	                  : interface_address(link, end);
}

static bool
set_sysctl(const char *name, const char *value, GError **error)
{
	g_autofree char *path = g_strconcat("/proc/sys/net/", name, NULL);

	return g_file_set_contents_full(path, value, -1, G_FILE_SET_CONTENTS_NONE, 0, error);
}

/* What Linux charges a socket for a full packet: the memory that holds it, and its sk_buff. A small
 * packet shares a block of a power of two with 384 bytes of the kernel's, and a large one is in
 * whole pages. */
static unsigned
charged_bytes(unsigned mtu)
{
	unsigned block = 1U << g_bit_storage(mtu + 384 - 1);

	return mtu < 4096 ? block + 256 : (mtu + 4095) / 4096 * 4096 + 1024;
}

/* The route clamps the window. Recent kernels soon replace the clamp with what the receive buffer
 * can hold, which is two segments short of its size: the one being read, and one lost to rounding.
 * Older kernels need a share of the buffer that is large enough to leave the clamp in charge. */
static bool
limit_window(const Link *link, GError **error)
{
	unsigned mtu = link_mtu(link);
	uint64_t segment = mtu - (link->ipv6 ? IPV6_HEADER : IPV4_HEADER) - TCP_HEADER;
	uint64_t buffer = MIN((link->window_bytes / segment + 2) * charged_bytes(mtu), INT_MAX);
	g_autofree char *sizes = g_strdup_printf("4096 %" PRIu64 " %" PRIu64, buffer, buffer);

	set_sysctl("ipv4/tcp_adv_win_scale", "2", NULL);
	return set_sysctl("ipv4/tcp_moderate_rcvbuf", "0", error) &&
	       set_sysctl("ipv4/tcp_rmem", sizes, error);
}

static bool
open_tun(Interface *interface, GError **error)
{
	struct ifreq request = { .ifr_name = INTERFACE_NAME, .ifr_flags = IFF_TUN | IFF_NO_PI };

	interface->tun_fd = open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC);
	if (interface->tun_fd < 0 || ioctl(interface->tun_fd, TUNSETIFF, &request) < 0)
		return fail(
			error,
			"/dev/net/tun: %s. It should have mode 0666; run 'modprobe tun', or give "
			"your container --device /dev/net/tun",
			g_strerror(errno));
	return true;
}

static bool
open_tap(Interface *interface, GError **error)
{
	struct sock_filter outgoing_heads[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, SKF_AD_OFF + SKF_AD_PKTTYPE),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PACKET_OUTGOING, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, INTERFACE_TAP_BYTES),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	struct sock_fprog filter = { G_N_ELEMENTS(outgoing_heads), outgoing_heads };
	struct sockaddr_ll device = {
		.sll_family = AF_PACKET,
		.sll_protocol = htons(ETH_P_ALL),
		.sll_ifindex = if_nametoindex(INTERFACE_NAME),
	};
	int on = 1, buffer = 4 << 20;
	int fd = interface->tap_fd =
		socket(AF_PACKET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)) < 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_TIMESTAMPNS, &on, sizeof(on)) < 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &buffer, sizeof(buffer)) < 0 ||
	    bind(fd, (struct sockaddr *)&device, sizeof(device)) < 0)
		return fail(error, "cannot open a packet socket: %s", g_strerror(errno));
	return true;
}

/* Runs at the site. */
static void *
open_device(void *data)
{
	const InterfaceSetup *setup = data;
	const Link *link = setup->link;
	GError **error = setup->error;

	if (!open_tun(setup->interface, error) || !open_tap(setup->interface, error))
		return NULL;
	/* Router solicitations would take their share of a slow link. */
	if (!set_sysctl("ipv6/conf/" INTERFACE_NAME "/accept_ra", "0", NULL) && link->ipv6)
		return GINT_TO_POINTER(fail(error, "this kernel has no IPv6; leave out ip=6"));
	return GINT_TO_POINTER(!link->window_bytes || limit_window(link, error));
}

/* A route may name any congestion control, whereas the sysctl is limited to an allowed list. */
static bool
configure(const Site *site, LinkEnd end, const Link *link, const char *congestion, GError **error)
{
	g_autofree char *script = g_strdup_printf(
		"link set lo up\n"
		"route add local " REMOTE_LOOPBACK " dev lo\n"
		"link set " INTERFACE_NAME " mtu %u txqueuelen 30000 up\n"
		"address add %s dev " INTERFACE_NAME "%s\n"
		"route add %s dev " INTERFACE_NAME " window %" PRIu64 " congctl %s\n",
		link_mtu(link), interface_address(link, end), link->ipv6 ? " nodad" : "",
		interface_address(link, end == END_HOST ? END_DESK : END_HOST),
		MIN(link->window_bytes, MAX_WINDOW), congestion);
	ProcessSpec ip = {
		.site = site,
		.role = ROLE_ADMINISTRATOR,
		.argv = WORDS("ip", "-batch", SANDBOX_SCRATCH "/network"),
	};

	if (g_file_set_contents(SANDBOX_SCRATCH "/network", script, -1, error) &&
	    process_run(&ip, error))
		return true;
	if (error && strstr((*error)->message, "congestion")) {
		g_clear_error(error);
		fail(error,
		     "this kernel has no congestion control '%s'; choose one from 'sysctl "
		     "net.ipv4.tcp_available_congestion_control'",
		     congestion);
	}
	return false;
}

bool
interface_open(Interface *interface, const Site *site, LinkEnd end, const Link *link,
               const char *congestion, GError **error)
{
	return site_call(site, open_device, &(InterfaceSetup){ interface, link, error }) &&
	       configure(site, end, link, congestion, error);
}
