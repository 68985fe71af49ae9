/* Records what the tracer has observed. For the main thread. */
#pragma once

#include "capture/attach/observations.h"
#include "capture/controls.h"

typedef struct AttachSession AttachSession;

AttachSession *attach_session_new(Recording *recording, Controls *controls);
/* Every connection must have had its OBSERVED_CLOSE. This writes the last stacks. */
void attach_session_finish(AttachSession *session);

/* Records all that is queued. */
void attach_session_drain(AttachSession *session, ObservationQueue *queue);
bool attach_session_is_connected(const AttachSession *session);
