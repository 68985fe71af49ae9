/* The queue between the tracer's thread and the main thread. */
#include "capture/attach/observations.h"

enum {
	MAX_WITH_STACKS = 32 << 20,
	MAX_WITH_PAYLOADS = 96 << 20,
	ALIGNMENT = 8,
};

static unsigned
padded_size(const Observation *observation)
{
	return sizeof(*observation) + (observation->size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

void
observations_init(ObservationQueue *queue)
{
	g_mutex_init(&queue->lock);
	queue->bytes = g_byte_array_new();
	queue->spare = g_byte_array_new();
}

void
observations_clear(ObservationQueue *queue)
{
	g_mutex_clear(&queue->lock);
	g_byte_array_unref(queue->bytes);
	g_byte_array_unref(queue->spare);
}

void
observations_put(ObservationQueue *queue, Observation observation, const void *body)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->lock);
	unsigned start = queue->bytes->len;
	bool is_payload = observation.kind == OBSERVED_WRITE || observation.kind == OBSERVED_READ;

	if ((observation.kind == OBSERVED_STACK && start > MAX_WITH_STACKS) ||
	    (is_payload && start > MAX_WITH_PAYLOADS))
		observation.size = 0;
	g_byte_array_append(queue->bytes, (const uint8_t *)&observation, sizeof(observation));
	if (observation.size)
		g_byte_array_append(queue->bytes, body, observation.size);
	g_byte_array_set_size(queue->bytes, start + padded_size(&observation));
}

static void
put_again(void *queue, const Observation *observation, const void *body)
{
	observations_put(queue, *observation, body);
}

void
observations_move(ObservationQueue *queue, ObservationQueue *from)
{
	if (from->bytes->len)
		observations_drain(from, put_again, queue);
}

void
observations_drain(ObservationQueue *queue,
                   void (*take)(void *data, const Observation *observation, const void *body),
                   void *data)
{
	GByteArray *bytes;

	g_mutex_lock(&queue->lock);
	bytes = queue->bytes;
	queue->bytes = queue->spare;
	g_mutex_unlock(&queue->lock);
	for (unsigned at = 0; at < bytes->len;) {
		const Observation *observation = (const Observation *)(bytes->data + at);

		take(data, observation, observation + 1);
		at += padded_size(observation);
	}
	queue->spare = g_byte_array_set_size(bytes, 0);
}
