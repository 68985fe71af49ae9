/* One connection's notes, from when they are made until their place among its packets is reached.
 */
#pragma once

#include "capture/recorder.h"
#include "capture/stacks/notes.h"

typedef struct NoteTimeline NoteTimeline;

NoteTimeline *note_timeline_new(void);
void note_timeline_free(NoteTimeline *timeline);

/* Takes a note of a writer, a sleep, a wake or a wait, with its time on the trace's clock and the
 * trace's id of its stack. Returns false if there is no room. */
bool note_timeline_add(NoteTimeline *timeline, const Note *note);

/* The least position above `position` at which a note was made, or UINT64_MAX. */
uint64_t note_timeline_next_position(const NoteTimeline *timeline, uint64_t position);

/* Writes the records of the notes made by that position and by that time. */
void note_timeline_write(NoteTimeline *timeline, TraceWriter *writer,
                         RecorderConnection *connection, uint64_t position, int64_t time_ns);

/* Writes all the rest, and the sleeps that have not ended by `time_ns`. */
void note_timeline_finish(NoteTimeline *timeline, TraceWriter *writer,
                          RecorderConnection *connection, int64_t time_ns);
