/* Fuzzes the reader of pcap and pcapng files, plain or compressed. */
#include "tests/fuzz/capture.h"
#include "tests/fuzz/target.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(Savefile) file = savefile_of_bytes(data, size);
	Frame frame;

	while (file && savefile_next(file, &frame)) {
		g_assert_true(frame.time_ns >= 0 && frame.time_ns <= FRAME_MAX_TIME_NS);
		g_free(g_memdup(frame.bytes, frame.captured));
	}
	return 0;
}
