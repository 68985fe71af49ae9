/* Fuzzes the recorder and the X framer. The trace must read back and account for every byte.
 *
 * The input is a run of steps: a byte of the flags below, a length in two bytes, low first, and
 * unless the step is a hole, that many bytes. */
#include "common/slice.h"
#include "tests/fuzz/target.h"
#include "tests/x11/rig.h"

enum {
	STEP_TO_CLIENT = 1 << 0,
	STEP_HOLE = 1 << 1,
	STEP_SECOND_CONNECTION = 1 << 2,
	STEP_FROM_START = 1 << 3, /* if the step opens its connection */
	STEP_HEADER = 3,
};

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	Slice input = { data, size, true };
	RecorderConnection *connections[2] = { 0 };
	Rig rig = rig_new();

	for (size_t at = STEP_HEADER; at <= size; at += STEP_HEADER) {
		uint8_t flags = slice_u8(input, at - STEP_HEADER);
		size_t length = slice_u16(input, at - STEP_HEADER + 1);
		RecorderConnection **connection = &connections[!!(flags & STEP_SECOND_CONNECTION)];
		g_autofree uint8_t *bytes = NULL;

		if (!*connection)
			*connection = rig_open(&rig, 6000, flags & STEP_FROM_START);
		if (flags & STEP_HOLE) {
			recorder_hole(*connection, flags & STEP_TO_CLIENT, at, length);
			continue;
		}
		length = MIN(length, size - at);
		bytes = g_memdup2(data + at, length);
		recorder_data(*connection, flags & STEP_TO_CLIENT, at, bytes, length);
		at += length;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(connections); i++)
		if (connections[i])
			recorder_close(connections[i], size);
	outcome_free(rig_finish(&rig, false));
	return 0;
}
