/* One direction of an X11 channel of OpenSSH: its packets, its window and its compression. */
#include "analyse/simulator/ssh.h"

/* zlib at level 6, on the pixels and font metrics that make up most of X's bytes. */
#define DEFLATE_BYTE_S (1 / 100e6)
/* One turn of the receiver's loop. A packet that follows so soon is read in the same turn about
 * half of the time. */
#define LOOP_S 0.0002
/* Each way, sshd and ssh are woken in turn to read, encrypt or decrypt, and write. */
#define FORWARDING_S 0.00015

enum {
	PACKET_PAYLOAD = 16 << 10,
	/* Length, type, channel, the data's length, padding on average, and a tag of 16 bytes. */
	PACKET_OVERHEAD = 38,
};

TcpLink
ssh_link(const Link *link)
{
	TcpLink tcp = tcp_link(link);

	tcp.largest_window = MIN(tcp.largest_window, SSH_REQUEST_WINDOW);
	tcp.arrival_s += FORWARDING_S;
	return tcp;
}

/* Returns when the sender may send again, and sets how much. */
static double
wait_for_window(SshWindow *window, double time_s, uint32_t *bytes)
{
	if (window->credit.bytes &&
	    (window->credit.time_s <= time_s || window->in_use == SSH_REPLY_WINDOW)) {
		time_s = MAX(time_s, window->credit.time_s);
		window->in_use -= window->credit.bytes;
		window->credit.bytes = 0;
	}
	*bytes = MIN(*bytes,
	             MIN(SSH_REPLY_WINDOW - window->in_use, PACKET_PAYLOAD - window->in_packet));
	window->in_use += *bytes;
	window->in_packet += *bytes;
	return time_s;
}

/* The receiver takes whole packets, and gives the window back once it has had more than half. */
static void
receive(SshWindow *window, double heard_s)
{
	window->received += window->in_packet;
	window->in_packet = 0;
	if (window->credit.bytes && window->credits % 2 &&
	    heard_s - window->credit.time_s < LOOP_S) {
		window->credit.time_s = heard_s;
		window->credit.bytes += window->received;
		window->received = 0;
	} else if (window->received > SSH_REPLY_WINDOW / 2) {
		window->credit.time_s = heard_s;
		window->credit.bytes = window->received;
		window->credits++;
		window->received = 0;
	}
}

double
ssh_send(SshWindow *window, TcpSender *sender, const TcpLink *link, LinkQueue *queue, double time_s,
         SshData data)
{
	double carried_s;

	/* The last write may have waited for the window, or for zlib. */
	if (time_s >= sender->offered_s) {
		sender->offered_s = time_s;
		time_s = MAX(time_s, sender->written_s);
	}
	do {
		uint32_t part = MIN(data.bytes, PACKET_PAYLOAD);

		if (window)
			time_s = wait_for_window(window, time_s, &part);
		if (data.share)
			time_s += part * DEFLATE_BYTE_S;
		carried_s = tcp_send(sender, link, queue, time_s,
		                     (data.share ? part * data.share : part) +
		                             (data.joined ? 0 : PACKET_OVERHEAD),
		                     data.joined);
		data.bytes -= part;
		data.joined = false;
		if (window &&
		    (data.bytes || data.ends_message || window->in_use == SSH_REPLY_WINDOW ||
		     window->in_packet == PACKET_PAYLOAD))
			receive(window, carried_s + link->arrival_s + link->rtt_s / 2);
	} while (data.bytes);
	return carried_s;
}
