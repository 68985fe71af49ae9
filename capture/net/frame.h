/* A captured frame, from an interface or a file. */
#pragma once

#include <stdint.h>

#include "common/units.h"

/* Later times are held to this, in the year 2116, so that sums of times cannot overflow. */
#define FRAME_MAX_TIME_NS ((INT64_C(1) << 62) - 1)

typedef struct {
	int64_t time_ns;
	const uint8_t *bytes;
	uint32_t captured;  /* how many of them there are */
	uint32_t length;    /* how many there were on the wire */
	uint32_t interface; /* tells apart the sources that were merged into one capture */
	int link_type;      /* a DLT_ or LINKTYPE_ value */
} Frame;
