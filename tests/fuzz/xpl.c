/* Fuzzes the parser of xplot files. */
#include "netplot/xpl/page.h"
#include "tests/fuzz/target.h"
#include "tests/netplot/xpl-bytes.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(Xpl) xpl = xpl_new();
	g_autofree char *start = g_strndup((const char *)data, size);

	xpl_has_magic(start);
	if (xpl_parse(xpl, (const char *)data, size, NULL))
		g_array_unref(xpl_paginate(xpl));
	return 0;
}
