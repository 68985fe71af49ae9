/* One direction of an X11 channel of OpenSSH: its packets, its window and its compression. */
#include "analyse/simulator/ssh.h"

#include <string.h>

/* zlib at level 6, on the pixels and font metrics that make up most of X's bytes. */
#define DEFLATE_BYTE_S (1 / 100e6)
/* The receiver reads all that has come within one turn of its loop before it announces any. */
#define LOOP_S 0.0002

enum {
	PACKET_PAYLOAD = 16 << 10,
	/* Length, type, channel, the data's length, padding on average, and a tag of 16 bytes. */
	PACKET_OVERHEAD = 38,
};

/* Returns when the sender may send again, and sets how much. */
static double
wait_for_window(SshWindow *window, double time_s, uint32_t *bytes)
{
	while (window->n_credits &&
	       (window->credits[0].time_s <= time_s || window->in_use == SSH_REPLY_WINDOW)) {
		time_s = MAX(time_s, window->credits[0].time_s);
		window->in_use -= window->credits[0].bytes;
		memmove(window->credits, window->credits + 1,
		        --window->n_credits * sizeof(*window->credits));
	}
	*bytes = MIN(*bytes, SSH_REPLY_WINDOW - window->in_use);
	window->in_use += *bytes;
	return time_s;
}

/* The receiver gives the window back once it has had more than half of it. */
static void
receive(SshWindow *window, double heard_s, uint32_t bytes)
{
	unsigned count = window->n_credits;

	window->received += bytes;
	if (count &&
	    (heard_s - window->credits[count - 1].time_s < LOOP_S || count == SSH_CREDITS)) {
		window->credits[count - 1].bytes += window->received;
		window->received = 0;
	} else if (window->received > SSH_REPLY_WINDOW / 2) {
		window->credits[window->n_credits++] =
			(typeof(*window->credits)){ heard_s, window->received };
		window->received = 0;
	}
}

double
ssh_send(SshWindow *window, TcpSender *sender, const TcpLink *link, LinkQueue *queue, double time_s,
         uint32_t bytes, bool joined, double share)
{
	double carried_s;

	/* The last write may have waited for the window, or for zlib. */
	if (time_s >= sender->offered_s) {
		sender->offered_s = time_s;
		time_s = MAX(time_s, sender->written_s);
	}
	do {
		uint32_t part = MIN(bytes, PACKET_PAYLOAD);

		if (window)
			time_s = wait_for_window(window, time_s, &part);
		if (share)
			time_s += part * DEFLATE_BYTE_S;
		carried_s = tcp_send(sender, link, queue, time_s,
		                     (share ? part * share : part) + (joined ? 0 : PACKET_OVERHEAD),
		                     joined);
		if (window)
			receive(window, carried_s + link->arrival_s + link->rtt_s / 2, part);
		bytes -= part;
		joined = false;
	} while (bytes);
	return carried_s;
}
