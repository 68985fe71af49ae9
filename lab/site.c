/* One of the two machines: network and IPC namespaces, with a TUN device for its end of the link.
 */
#include "lab/site.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/filter.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "common/cli.h"
#include "lab/process.h"

enum {
	MAX_WINDOW = 1 << 30,
	SEGMENT_PAYLOAD = 1448,
	SEGMENT_FOOTPRINT = 2304, /* what the kernel charges a socket for a full segment */
};

typedef struct {
	Site *site;
	const Link *link;
	GError **error;
} Building;

typedef struct {
	const Site *site;
	GThreadFunc function;
	void *data;
} Call;

static bool
set_tcp(const char *name, const char *value, GError **error)
{
	g_autofree char *path = g_strconcat("/proc/sys/net/ipv4/tcp_", name, NULL);

	return g_file_set_contents_full(path, value, -1, G_FILE_SET_CONTENTS_NONE, 0, error);
}

/* The route clamps the window. Recent kernels soon replace the clamp with what the receive buffer
 * can hold, which is two segments short of its size: the one being read, and one lost to rounding.
 * Older kernels need a share of the buffer that is large enough to leave the clamp in charge. */
static bool
hold_window(uint64_t bytes, GError **error)
{
	uint64_t buffer = (MIN(bytes, MAX_WINDOW) / SEGMENT_PAYLOAD + 2) * SEGMENT_FOOTPRINT;
	g_autofree char *sizes = g_strdup_printf("4096 %" PRIu64 " %" PRIu64, buffer, buffer);

	set_tcp("adv_win_scale", "2", NULL);
	return set_tcp("moderate_rcvbuf", "0", error) && set_tcp("rmem", sizes, error);
}

/* Router solicitations would take their share of a slow link. A kernel may lack IPv6. */
static void
disable_ipv6(void)
{
	g_file_set_contents_full("/proc/sys/net/ipv6/conf/" SITE_DEVICE "/disable_ipv6", "1", -1,
	                         G_FILE_SET_CONTENTS_NONE, 0, NULL);
}

static bool
open_tun(Site *site, GError **error)
{
	struct ifreq request = { .ifr_name = SITE_DEVICE, .ifr_flags = IFF_TUN | IFF_NO_PI };

	site->tun_fd = open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC);
	if (site->tun_fd < 0 || ioctl(site->tun_fd, TUNSETIFF, &request) < 0)
		return fail(
			error,
			"/dev/net/tun: %s. It should have mode 0666; run 'modprobe tun', or give "
			"your container --device /dev/net/tun",
			g_strerror(errno));
	disable_ipv6();
	return true;
}

static bool
open_tap(Site *site, GError **error)
{
	struct sock_filter outgoing_heads[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, SKF_AD_OFF + SKF_AD_PKTTYPE),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PACKET_OUTGOING, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SITE_TAP_BYTES),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	struct sock_fprog filter = { G_N_ELEMENTS(outgoing_heads), outgoing_heads };
	struct sockaddr_ll device = {
		.sll_family = AF_PACKET,
		.sll_protocol = htons(ETH_P_ALL),
		.sll_ifindex = if_nametoindex(SITE_DEVICE),
	};
	int on = 1, buffer = 4 << 20;
	int fd = site->tap_fd = socket(AF_PACKET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)) < 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_TIMESTAMPNS, &on, sizeof(on)) < 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &buffer, sizeof(buffer)) < 0 ||
	    bind(fd, (struct sockaddr *)&device, sizeof(device)) < 0)
		return fail(error, "cannot open a packet socket: %s", g_strerror(errno));
	return true;
}

static bool
open_namespaces(Site *site, GError **error)
{
	if (unshare(CLONE_NEWNET | CLONE_NEWIPC) < 0 ||
	    (site->net_fd = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC)) < 0 ||
	    (site->ipc_fd = open("/proc/thread-self/ns/ipc", O_RDONLY | O_CLOEXEC)) < 0)
		return fail(error, "cannot make a network namespace: %s", g_strerror(errno));
	return true;
}

/* Runs in a thread of its own, since there is no way back to the first network namespace. */
static void *
build(void *data)
{
	Building *building = data;
	Site *site = building->site;
	GError **error = building->error;
	uint64_t window = building->link->window_bytes;

	return GINT_TO_POINTER(open_namespaces(site, error) && open_tun(site, error) &&
	                       open_tap(site, error) && (!window || hold_window(window, error)));
}

/* A route may name any congestion control, whereas the sysctl is limited to an allowed list. */
static bool
configure(const Site *site, const Link *link, const char *congestion, GError **error)
{
	g_autofree char *script = g_strdup_printf(
		"link set lo up\n"
		"route add local " SITE_REMOTE_LOOPBACK " dev lo\n"
		"link set " SITE_DEVICE " mtu 1500 txqueuelen 30000 up\n"
		"address add %s/32 dev " SITE_DEVICE "\n"
		"route add 192.0.2.0/24 dev " SITE_DEVICE " window %" PRIu64 " congctl %s\n",
		site->address, MIN(link->window_bytes, MAX_WINDOW), congestion);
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
site_init(Site *site, const char *address, const Link *link, const char *congestion, GError **error)
{
	Building building = { site, link, error };

	site->address = address;
	return g_thread_join(g_thread_new("site", build, &building)) &&
	       configure(site, link, congestion, error);
}

bool
site_enter(const Site *site)
{
	return setns(site->net_fd, CLONE_NEWNET) == 0 && setns(site->ipc_fd, CLONE_NEWIPC) == 0;
}

static void *
call_there(void *data)
{
	Call *call = data;

	return site_enter(call->site) ? call->function(call->data) : NULL;
}

void *
site_call(const Site *site, GThreadFunc function, void *data)
{
	Call call = { site, function, data };

	return g_thread_join(g_thread_new("site", call_there, &call));
}
