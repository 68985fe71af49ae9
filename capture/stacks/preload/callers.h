/* Notes the calling thread's stack. */
#pragma once

#include "capture/stacks/notes.h"

/* Returns the id of the stack that lies beyond the frame with the return address `caller`, having
 * put it and its modules in the ring if they are new. It does not alter errno. */
uint64_t callers_note(NoteRing *ring, const void *caller);
