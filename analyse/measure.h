/* A figure that says how well it is known, so that no output can pass a guess for a count. */
#pragma once

#include <math.h>

#include "common/quantity.h"

/* In rising order of knowledge. */
typedef enum {
	CERTAINTY_UNKNOWN,
	CERTAINTY_AT_LEAST,
	CERTAINTY_EXACT,
} Certainty;

typedef struct {
	double value; /* NAN if unknown */
	Certainty certainty;
} Measure;

static inline Measure
measure_of(double value, Certainty certainty)
{
	return certainty && !isnan(value) ? (Measure){ value, certainty }
	                                  : (Measure){ NAN, CERTAINTY_UNKNOWN };
}

static inline QuantityText
measure_text(Measure figure, QuantityText value)
{
	QuantityText text = { "n/a" };

	if (figure.certainty)
		g_snprintf(text.text, sizeof(text.text), "%s%.24s",
		           figure.certainty == CERTAINTY_AT_LEAST ? ">=" : "", value.text);
	return text;
}

/* "12", ">=12" or "n/a". */
static inline QuantityText
measure_count(Measure figure)
{
	return measure_text(figure, quantity_count(figure.certainty ? figure.value : 0));
}

static inline QuantityText
measure_time(Measure figure)
{
	return measure_text(figure, quantity_time(figure.value));
}
