/* What each message name means to the analysis, and the traffic counted under it. */
#pragma once

#include "analyse/base/histogram.h"

typedef enum {
	ROLE_NONE,
	ROLE_DRAW,
	ROLE_PREPARE, /* serves drawing, and causes no event */
	ROLE_CREATE_WINDOW,
	ROLE_CREATE_PICTURE,
	ROLE_CREATE_COLORMAP,
	ROLE_DESTROY,
	ROLE_MAP,
	ROLE_GRAB,
	ROLE_UNGRAB,
	/* Queries. */
	ROLE_SYNC,
	ROLE_ALLOC_COLOUR,
	ROLE_INTERN_ATOM,
	ROLE_ATOM_NAME,
	ROLE_LOOKUP,   /* a program knows from the start that it will ask this */
	ROLE_VERSION,  /* an extension's first request */
	ROLE_DESCRIBE, /* its answer is what the resource's owner chose */
	ROLE_POLL,     /* asks for the state of the moment, so cannot be asked ahead */
	/* Events. */
	ROLE_PRESS,    /* of a key or button */
	ROLE_INPUT,    /* anything else that the user causes */
	ROLE_EXPOSURE, /* programs paint on getting it */
	ROLE_DRAWN,    /* says that drawing has been done */
} Role;

typedef struct {
	Role role;
	int subject, other, width, height; /* indices of arguments, or -1 */
	ReportTraffic traffic;
	Histogram *latency;  /* of replies, or NULL */
	struct Case **cases; /* against it, by Fault; or NULL */
} Entry;

typedef struct {
	Entry **entries; /* by TraceName.id; NULL until it is used */
	unsigned count;
} Catalogue;

Entry *catalogue_add(Catalogue *catalogue, const TraceName *name);
void catalogue_clear(Catalogue *catalogue);

static inline Entry *
catalogue_find(Catalogue *catalogue, const TraceName *name)
{
	if (G_LIKELY(name->id < catalogue->count && catalogue->entries[name->id]))
		return catalogue->entries[name->id];
	return catalogue_add(catalogue, name);
}

/* 0 if the message does not have that argument. */
static inline uint32_t
argument(const TraceMessage *message, int index)
{
	return (unsigned)index < message->n_args ? message->args[index] : 0;
}
