/* The cost of reading a capture: libpcap's loop, doing nothing. */
#include <pcap/pcap.h>

static void
ignore(u_char *data, const struct pcap_pkthdr *header, const u_char *bytes)
{
}

int
main(int argc, char **argv)
{
	char problem[PCAP_ERRBUF_SIZE];
	pcap_t *capture = argc == 2 ? pcap_open_offline(argv[1], problem) : NULL;

	if (!capture)
		return 1;

	int result = pcap_loop(capture, -1, ignore, NULL);

	pcap_close(capture);
	return result != 0;
}
