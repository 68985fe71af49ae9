/* Fuzzes the link, IP and TCP layers with the frames of a capture file. Whatever they are, the
 * trace must read back and account for every byte. */
#include "capture/net/sniffer.h"
#include "tests/fuzz/capture.h"
#include "tests/fuzz/target.h"
#include "tests/x11/rig.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(Savefile) file = savefile_of_bytes(data, size);
	Sniffer *sniffer;
	Frame frame;
	Rig rig;

	if (!file)
		return 0;
	rig = rig_new();
	sniffer = sniffer_new(rig.recorder);
	while (savefile_next(file, &frame)) {
		/* On its own, so that a sanitiser sees any read beyond the frame. */
		g_autofree uint8_t *bytes = g_memdup(frame.bytes, frame.captured);

		frame.bytes = bytes ?: data;
		sniffer_add(sniffer, &frame);
	}
	sniffer_free(sniffer);
	outcome_free(rig_finish(&rig, false));
	return 0;
}
