/* Fuzzes the trace reader, and the analysis behind it.
 *
 * Checksums would turn nearly every input away, so one that begins with an odd byte is compressed
 * into a sound block. Any other follows the file's header as it is. */
#include <sys/mman.h>
#include <unistd.h>

#include "analyse/analysis.h"
#include "protocol/trace/sink.h"
#include "tests/fuzz/target.h"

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
		report_free(analysis_run(input, &(AnalysisOptions){ 0 }, NULL));
	close(fd);
	return 0;
}
