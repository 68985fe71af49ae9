/* Every threshold of the analysis, with its reason. tests/analyse/test-thresholds.c has a case on
 * each side of each. Facts of TCP and ssh, and limits on memory, stand where they are used. */
#pragma once

#include "common/units.h"

/* The path. */

/* No local server takes this long over its quickest answer. */
#define REMOTE_RTT_NS (2 * MILLISECOND)
/* Behind a tunnel, even the quickest answer takes this many times as long as the handshake. */
#define TUNNEL_RATIO 4
/* On a local socket, an answer may take this share longer than the quickest and still have cost the
 * server nothing. */
#define LOCAL_SPREAD 0.25
/* A full window opens within about a round trip. After this many, its receiver is not reading. */
#define UNREAD_ROUND_TRIPS 1.5
/* Data that follows an ACK within this time was waiting for it. */
#define ACK_REACTION_NS (500 * MICROSECOND)
/* This many bytes ahead of an answer may have made it queue. */
#define BULK_BYTES 4096
/* With nothing sent for this long, the queue before the link is taken to be empty. */
#define QUEUE_DRAIN_NS SECOND
/* Segments closer together than this rate gives show the two hosts' speed, not the link's. */
#define FASTEST_RATE_BPS 1e9
/* Segments show a rate only if the middle half of their spacings lies within this factor. */
#define EVEN_SPACING 1.5
/* A median round-trip time that changes by this factor is reported; jitter moves it less. */
#define RTT_CHANGE_FACTOR 2.0

/* Dependencies. */

/* A write was prompted by an answer if the time between them is this small a part of the silence
 * before the write. By chance that happens once in so many times. */
#define PROMPT_RATIO 8
/* A client's own pauses vary, but one that is this many times the longest of late needs a cause. */
#define UNUSUAL_PAUSE_RATIO 2.0
/* A client that was waiting for an event acts on it within this; longer if it has to paint. */
#define EVENT_REACTION_NS (2 * MILLISECOND)
#define PAINT_REACTION_NS (100 * MILLISECOND)
/* On a slow link it may also take this share of the time for which it was silent before. */
#define EVENT_REACTION_SHARE 0.25
/* Time for the server and a window manager to act on a request. Later events have another cause. */
#define EVENT_DELAY_NS (250 * MILLISECOND)
/* A wait for another client is worth naming from this length; a healthy one answers sooner. */
#define PEER_WAIT_NS (40 * MILLISECOND)
/* A pause this long is a sleep or real work, not the gap between two calls. */
#define SLEEP_NS (5 * MILLISECOND)
/* One thread of control seldom changes connection, so two that alternate this often are two. */
#define CONCURRENT_TURNS 6
/* A request that is still unanswered after this long, when its connection ends, is a hang. */
#define HANG_NS SECOND

/* Start-up. */

/* Bursts of traffic with shorter pauses between them are one piece of work. */
#define WORK_PAUSE_NS (250 * MILLISECOND)
/* After such a pause with the window up, waits without drawing are a helper's or an exit's. */
#define LATE_WAITS_NS SECOND
/* Firefox falls silent for seconds while it starts, but not for this long. */
#define START_UP_PAUSE_NS (5 * SECOND)
/* A burst with this many others like it among its neighbours is a routine, not a start-up. */
#define RECURRENCES 5
/* A routine's number of drawing requests varies by this share at most, as does a frame's size. */
#define ALIKE_SHARE 0.125
/* Other routines' pixels and bytes vary by this factor. */
#define ALIKE_SIZE_FACTOR 2.0
/* Work that has this many waits, drawing requests or pixels is more than a cursor or a clock. */
#define MANY_WAITS 8
#define MANY_DRAWS 24
#define MANY_PIXELS 10000

/* Actions and responsiveness. */

/* A hand moves the pointer a little as it clicks; this many motions make a drag. */
#define DRAG_MOTIONS 4
/* Keys closer together than this are one run of typing. */
#define TYPING_PAUSE_NS (3 * SECOND)
/* Toolkits keep their transitions shorter than this, so longer runs of frames are animations. */
#define LONGEST_TRANSITION_NS (750 * MILLISECOND)
/* Drawing that comes later than this after a press answers something else. */
#define RESPONSE_NS (2 * SECOND)

/* Findings. */

/* A trace is costed on its own link if transfer below this rate takes this share of it. */
#define SLOW_RATE_BPS 50e6
#define SLOW_TRANSFER_SHARE 0.25
/* Fewer waits than this are not a habit, and changing them is not worth the trouble. */
#define FEWEST_WAITS 4
/* A request that comes more often than this in each turn of a sequence is a loop of its own. */
#define MOST_IN_TURN 3
/* A function asks the same each time if this share of its waits do; the rest are branches. */
#define REGULAR_SHARE 0.75
/* Below this many bytes, a transfer is not worth changing. */
#define LARGE_TRANSFER_BYTES (128 << 10)
/* A paint of this many bytes is the whole window as an image. */
#define WINDOW_IMAGE_BYTES (1 << 20)
/* A server takes this long only over real work: twice its time slice. */
#define SLOW_ANSWER_NS (40 * MILLISECOND)
/* A doubt about a prediction is stated if it concerns this share of the predicted time. */
#define NOTABLE_SHARE 0.1

/* Remedies. */

/* If the link adds less than this, a user has nothing to mend. */
#define REMEDY_WORTH_NS SECOND
/* A switch is offered if the requests that give it away take this share of the link's time. It is
 * low because they are seldom all that the switch removes. */
#define SWITCH_SHARE 0.02
/* nxagent makes some 75 round trips of its own, so it needs a program with clearly more. */
#define NXAGENT_ROUND_TRIPS 120
/* About as long as xpra takes to start a session. */
#define XPRA_START_NS (8 * SECOND)
