/* A report's top-level figures by name, for JSON, --compare and --budget. */
#pragma once

#include "analyse/report.h"

typedef struct {
	const char *name; /* one that ends in "_s" is a time */
	Measure measure;
} NamedMeasure;

enum {
	FIGURES = 10,
};

void figures_list(const Report *report, NamedMeasure figures[FIGURES]);
