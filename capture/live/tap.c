/* A live capture on one interface. */
#include "capture/live/tap.h"

#include <fcntl.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <pcap/pcap.h>
#include <sys/ioctl.h>

#include "capture/net/packet.h"
#include "common/cli.h"

/* X may be on any port, and a filter for "tcp" misses IPv6 extension headers. */
#define DEFAULT_FILTER "not udp and not icmp and not arp"

struct Tap {
	pcap_t *handle;
	const char *name;
	uint32_t dropped;

	Frame frame; /* the latest */
	TapHandler handler;
	void *data;
};

void
tap_free(Tap *tap)
{
	if (!tap)
		return;
	if (tap->handle)
		pcap_close(tap->handle);
	g_free(tap);
}

static bool
refuse_unknown_interface(const Tap *tap, GError **error)
{
	g_autoptr(GString) names = g_string_new("any");
	struct if_nameindex *interfaces = if_nameindex();

	for (struct if_nameindex *each = interfaces; each && each->if_name; each++)
		g_string_append_printf(names, ", %s", each->if_name);
	g_clear_pointer(&interfaces, if_freenameindex);
	return fail(error, "there is no interface \"%s\"; choose from: %s", tap->name, names->str);
}

static bool
explain_failure(const Tap *tap, int status, GError **error)
{
	bool exists = g_str_equal(tap->name, "any") || if_nametoindex(tap->name);

	if (!exists)
		return refuse_unknown_interface(tap, error);
	if (status == PCAP_ERROR_PERM_DENIED || status == PCAP_ERROR_PROMISC_PERM_DENIED)
		return fail(
			error,
			"no permission to capture on %s; use sudo, or record one program without "
			"root: xcap -- COMMAND",
			tap->name);
	if (status == PCAP_ERROR_IFACE_NOT_UP)
		return fail(error, "%s is down; bring it up, or choose another with -i", tap->name);
	return fail(error, "cannot capture on %s: %s", tap->name, pcap_geterr(tap->handle));
}

static bool
set_filter(Tap *tap, const char *filter, GError **error)
{
	struct bpf_program program;
	int status = pcap_compile(tap->handle, &program, filter, true, PCAP_NETMASK_UNKNOWN);

	if (status == 0) {
		status = pcap_setfilter(tap->handle, &program);
		pcap_freecode(&program);
	}
	return status == 0 || fail(error, "cannot use the filter \"%s\": %s; see pcap-filter(7)",
	                           filter, pcap_geterr(tap->handle));
}

/* From Linux 4.20. An older kernel refuses it, which costs only speed. */
#define IGNORE_OUTGOING 23

/* Loopback shows each packet going out and coming in. libpcap discards the first copy, but only
 * after the kernel has spent the sender's time, and half of the ring, on it. */
static void
ignore_loopback_copies(Tap *tap)
{
	struct ifreq request = { 0 };
	int on = 1;

	g_strlcpy(request.ifr_name, tap->name, sizeof(request.ifr_name));
	if (ioctl(tap_fd(tap), SIOCGIFFLAGS, &request) == 0 && (request.ifr_flags & IFF_LOOPBACK))
		setsockopt(tap_fd(tap), SOL_PACKET, IGNORE_OUTGOING, &on, sizeof(on));
}

static bool
activate(Tap *tap, const CaptureOptions *options, GError **error)
{
	char message[PCAP_ERRBUF_SIZE];
	int status;

	tap->handle = pcap_create(tap->name, message);
	if (!tap->handle)
		return refuse_unknown_interface(tap, error);
	pcap_set_promisc(tap->handle, options->promiscuous);
	pcap_set_timeout(tap->handle, TAP_TIMEOUT_MS);
	pcap_set_buffer_size(tap->handle, (int)options->buffer_bytes);
	pcap_set_tstamp_precision(tap->handle, PCAP_TSTAMP_PRECISION_NANO);
	status = pcap_activate(tap->handle);
	if (status < 0 || pcap_setnonblock(tap->handle, true, message) < 0)
		return explain_failure(tap, status, error);

	/* The second version names the interface, which tells the copies of a packet apart. */
	if (pcap_datalink(tap->handle) == DLT_LINUX_SLL)
		pcap_set_datalink(tap->handle, DLT_LINUX_SLL2);
	tap->frame.link_type = pcap_datalink(tap->handle);
	if (!packet_link_is_supported(tap->frame.link_type)) {
		g_autofree char *refusal = packet_link_refusal(tap->frame.link_type);

		return fail(error, "%s: %s", tap->name, refusal);
	}
	return true;
}

Tap *
tap_open(const CaptureOptions *options, GError **error)
{
	g_autoptr(Tap) tap = g_new0(Tap, 1);

	tap->name = options->interface;
	if (!activate(tap, options, error) ||
	    !set_filter(tap, options->filter ? options->filter : DEFAULT_FILTER, error))
		return NULL;
	ignore_loopback_copies(tap);
	/* A command that inherited the socket could sniff. */
	fcntl(tap_fd(tap), F_SETFD, FD_CLOEXEC);
	return g_steal_pointer(&tap);
}

int
tap_fd(const Tap *tap)
{
	return pcap_get_selectable_fd(tap->handle);
}

static void
on_packet(u_char *data, const struct pcap_pkthdr *header, const u_char *bytes)
{
	Tap *tap = (Tap *)data;

	/* At nanosecond precision, tv_usec holds nanoseconds. */
	tap->frame.time_ns = header->ts.tv_sec * SECOND + header->ts.tv_usec;
	tap->frame.bytes = bytes;
	tap->frame.captured = header->caplen;
	tap->frame.length = header->len;
	tap->handler(tap->data, &tap->frame);
}

bool
tap_read(Tap *tap, int64_t until_ns, TapHandler handler, void *data, GError **error)
{
	int n_read;

	tap->handler = handler;
	tap->data = data;
	do
		n_read = pcap_dispatch(tap->handle, -1, on_packet, (u_char *)tap);
	while (n_read > 0 && tap->frame.time_ns <= until_ns);
	return n_read >= 0 ||
	       fail(error, "the capture on %s has ended: %s", tap->name, pcap_geterr(tap->handle));
}

uint32_t
tap_take_dropped(Tap *tap)
{
	struct pcap_stat statistics;
	uint32_t before = tap->dropped;

	if (pcap_stats(tap->handle, &statistics) == 0)
		tap->dropped = statistics.ps_drop;
	return tap->dropped - before;
}
