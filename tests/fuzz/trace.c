/* Fuzzes the trace reader, and the analysis behind it.
 *
 * Checksums would turn nearly every input away, so one that begins with an odd byte is compressed
 * into a sound block. Any other follows the file's header as it is. That byte's other bits choose
 * the options. */
#include <sys/mman.h>
#include <unistd.h>

#include "analyse/analysis.h"
#include "common/units.h"
#include "protocol/trace/sink.h"
#include "tests/fuzz/target.h"

static void
analyse(Input *input, uint8_t choices)
{
	static const Link links[] = {
		{ .rtt_ns = SECOND, .rate_bps = 100, .loss = 0.5, .window_bytes = 1 },
		{ .via = LINK_VIA_SSH_COMPRESSED, .mtu = 1280, .ipv6 = true },
	};
	AnalysisOptions options = { .links = links, .n_links = choices & 2 };

	if (choices & 4)
		options.from = (Bound){ .kind = BOUND_TIME, .time_ns = 100 * MILLISECOND };
	if (choices & 8)
		options.to = (Bound){ .kind = BOUND_TIME, .time_ns = SECOND };
	report_free(analysis_run(input, &options, NULL));
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("trace", 0);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	Sink *sink = sink_new(dup(fd), path);
	bool is_block = size > 1 && data[0] % 2 == 1;
	g_autoptr(Input) input = NULL;

	if (is_block)
		sink_write(sink, data + 1, size - 1);
	g_assert_true(sink_close(sink, NULL));
	sink_free(sink);
	if (!is_block && size > 1)
		g_assert_true(write(fd, data + 1, size - 1) > 0);

	input = input_open((const char *[]){ path, NULL }, false, NULL);
	if (input)
		analyse(input, size ? data[0] : 0);
	close(fd);
	return 0;
}
