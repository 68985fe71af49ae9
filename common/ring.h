/* A queue of items of one size that grows as needed, and can be indexed. */
#pragma once

#include <glib.h>
#include <string.h>

/* All zero is empty. Pointers to items last until the next ring_push(). */
typedef struct {
	char *items;
	unsigned first, count, capacity; /* the capacity is a power of two */
} Ring;

static inline void *
ring_item(const Ring *ring, size_t size, unsigned index)
{
	return ring->items + ((ring->first + index) & (ring->capacity - 1)) * size;
}

/* Returns the new last item, for the caller to fill in. */
static inline void *
ring_add(Ring *ring, size_t size)
{
	if (G_UNLIKELY(ring->count == ring->capacity)) {
		ring->first &= ring->capacity - 1;
		ring->items = g_realloc_n(ring->items, MAX(2 * ring->capacity, 4), size);
		memcpy(ring->items + ring->capacity * size, ring->items, ring->first * size);
		ring->capacity = MAX(2 * ring->capacity, 4);
	}
	return ring_item(ring, size, ring->count++);
}

#define ring_at(ring, Type, index) ((Type *)ring_item(ring, sizeof(Type), index))
#define ring_push(ring, Type) ((Type *)ring_add(ring, sizeof(Type)))

static inline void
ring_drop_first(Ring *ring)
{
	ring->first++;
	ring->count--;
}

static inline void
ring_clear(Ring *ring)
{
	g_free(ring->items);
	*ring = (Ring){ 0 };
}
