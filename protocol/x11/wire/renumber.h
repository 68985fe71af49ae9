/* Recovers the numbers of requests after some were lost, from the pattern of their replies. */
#pragma once

#include "protocol/x11/wire/numbering.h"

enum {
	X11_RENUMBER_REACH = 1024, /* the latest queries that a reply is tried against */
	X11_RENUMBER_ERROR = 0,    /* the length that stands for an error */
};

/* Notes an answer that came while the count was lost. Returns its query if the answers so far
 * leave no doubt which that is, and otherwise NULL. */
const X11Query *x11_renumber_note(X11Numbering *numbering, uint16_t short_seq, uint64_t length);
