/* Fuzzes the recorder, the X framer, the model and the relay's filter.
 * The trace must read back and account for every byte.
 *
 * The input is a run of steps: a byte of the flags below, a length in two bytes, low first, and
 * unless the step is a hole, that many bytes. */
#include "capture/relay/remote.h"
#include "tests/fuzz/target.h"
#include "tests/x11/rig.h"

enum {
	STEP_TO_CLIENT = 1 << 0,
	STEP_HOLE = 1 << 1,
	STEP_SECOND_CONNECTION = 1 << 2,
	STEP_FROM_START = 1 << 3, /* if the step opens its connection */
	STEP_ATTACHED = 1 << 4,   /* likewise */
	STEP_HEADER = 3,
};

/* Has every kept byte read, so that the sanitiser can check it. */
static void
on_message(void *data, const RecorderClient *client, const X11Message *message)
{
	g_assert_cmpuint(message->bytes.length, <=, message->size);
	for (size_t i = 0; i < message->bytes.length; i++)
		*(uint8_t *)data += message->bytes.bytes[i];
}

/* The relay passes on every byte, but for a head that is still incomplete. */
static void
relay(Remote *remote, X11Direction direction, const uint8_t *bytes, size_t length, size_t *held)
{
	*held += length - remote_filter(remote, direction, bytes, length).length;
	g_assert_cmpuint(*held, <, X11_HEAD_SIZE);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	Slice input = { data, size, true };
	RecorderConnection *connections[2] = { 0 };
	Rig rig = rig_new();
	Remote *remote = remote_new();
	size_t held[X11_DIRECTIONS] = { 0 };
	uint8_t sum = 0;

	if (size % 2)
		recorder_add_sink(
			rig.recorder,
			(RecorderSink){ .max_bytes = 1000, .message = on_message, .data = &sum });
	for (size_t at = STEP_HEADER; at <= size; at += STEP_HEADER) {
		uint8_t flags = slice_u8(input, at - STEP_HEADER);
		size_t length = slice_u16(input, at - STEP_HEADER + 1);
		RecorderConnection **connection = &connections[!!(flags & STEP_SECOND_CONNECTION)];
		g_autofree uint8_t *bytes = NULL;

		if (!*connection && flags & STEP_ATTACHED) {
			*connection = recorder_open(rig.recorder, &(RecorderEnds){ 0 }, 0);
			recorder_assume_setup(*connection,
			                      &(X11ServerSetup){ X11_SETUP_ACCEPTED, .n_screens = 1,
			                                         .resource_mask = 0x1fffff });
		}
		if (!*connection)
			*connection = rig_open(&rig, 6000, flags & STEP_FROM_START);
		if (flags & STEP_HOLE) {
			recorder_hole(*connection, flags & STEP_TO_CLIENT, at, length);
			continue;
		}
		length = MIN(length, size - at);
		bytes = g_memdup(data + at, length);
		recorder_data(*connection, flags & STEP_TO_CLIENT, at, bytes, length);
		if (length > 0 && !(flags & STEP_SECOND_CONNECTION))
			relay(remote, flags & STEP_TO_CLIENT, bytes, length,
			      &held[flags & STEP_TO_CLIENT]);
		at += length;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(connections); i++)
		if (connections[i])
			recorder_close(connections[i], size);
	remote_free(remote);
	outcome_free(rig_finish(&rig, false));
	return 0;
}
