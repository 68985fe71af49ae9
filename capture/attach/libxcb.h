/* Two things that libxcb leaves in a program's memory. Neither is promised, so each is believed
 * only where it agrees with the traffic. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/slice.h"

enum {
	XCB_QUEUE_SIZE = 16384,
	XCB_READER_DEPTH = 128, /* words of stack, from a system call to wait_for_reply()'s frame */
	XCB_REQUEST_BITS = 40,  /* above any request's number, and below any stack's address */
	XCB_CONDITION_WORDS = 6,
	XCB_READER_WORDS = 3,
};

/* What follows the queue of requests, in struct _xcb_out. */
typedef struct {
	uint64_t queue_length, made, written;
} XcbCounts;

/* Whether these are the counts during a write of `bytes`. */
static inline bool
libxcb_counts_fit(const XcbCounts *counts, Slice bytes)
{
	uint64_t n_requests = 0;

	for (size_t length; (length = 4 * (size_t)slice_u16(bytes, 2)); n_requests++)
		bytes = slice_part(bytes, length, SIZE_MAX);
	return n_requests > 0 && counts->written > 0 && counts->queue_length == 0 &&
	       !(counts->made >> XCB_REQUEST_BITS) && counts->made - counts->written == n_requests;
}

/* Whether a pthread_cond_t is in use, with a waiter at most. Its counters are then small, and
 * glibc's mark of a destroyed one is in neither of the places where it has been kept. */
static inline bool
libxcb_condition_is_live(const uint64_t *words)
{
	const uint64_t high_bits = 0xffff0000ffff0000, destroyed = 4;

	for (size_t i = 0; i < XCB_CONDITION_WORDS; i++) {
		if (words[i] & high_bits)
			return false;
	}
	return words[3] >> 32 != destroyed && words[4] >> 32 != destroyed;
}

/* A thread that waits for an answer has a struct reader_list on its stack: the request's number,
 * then the address of a condition variable that lies beside it. Returns that number, or 0, from a
 * copy of the stack from `sp` up. */
static inline uint64_t
libxcb_find_reader(const uint64_t *words, size_t n_words, uint64_t sp)
{
	for (size_t at = 0; at + XCB_READER_WORDS <= n_words; at++) {
		uint64_t condition = (words[at + 1] - sp) / 8;
		uint64_t gap = condition > at ? condition - (at + XCB_READER_WORDS)
		                              : at - (condition + XCB_CONDITION_WORDS);

		if (gap <= 1 && condition + XCB_CONDITION_WORDS <= n_words && words[at] &&
		    !(words[at] >> XCB_REQUEST_BITS) && libxcb_condition_is_live(words + condition))
			return words[at];
	}
	return 0;
}
