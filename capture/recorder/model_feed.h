/* Keeps a server's model up to date from one connection's messages. */
#pragma once

#include "common/ring.h"
#include "protocol/x11/model/server.h"
#include "protocol/x11/wire/message.h"

/* All zero to begin. */
typedef struct {
	Ring atom_queries; /* unanswered InternAtom and GetAtomName requests */
} ModelFeed;

void model_feed_clear(ModelFeed *feed);
void model_feed_message(ModelFeed *feed, X11Server *server, uint32_t client,
                        const X11Message *message);
