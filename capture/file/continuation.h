/* Judges whether one capture file goes on where another ends, as the pieces of a rotation do. Their
 * times alone cannot tell, since the clock may have stepped back on the way. */
#pragma once

#include "capture/file/savefile.h"

/* From the weakest evidence to the strongest. */
typedef enum {
	CONTINUATION_NO,
	CONTINUATION_BY_TIME, /* it begins no earlier than the other's last packet */
	CONTINUATION_BY_TCP,  /* a connection runs on into it */
} Continuation;

/* Reads all of `file`, and the beginning of `next`. */
Continuation continuation_judge(Savefile *file, Savefile *next);
