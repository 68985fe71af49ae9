/* How the library stands in front of a function of the C library. */
#pragma once

#include <dlfcn.h>
#include <stddef.h>

#define EXPORTED __attribute__((visibility("default")))

/* Defines next_NAME(), which gives the function that the program would have called without us.
 * Constructors call it, since the look-up is not safe in a signal handler; but another library's
 * constructor may call us first. */
#define DEFINE_NEXT(name)                                                                          \
	static __typeof__(name) *next_##name(void)                                                 \
	{                                                                                          \
		static __typeof__(name) *next;                                                     \
		if (!next)                                                                         \
			next = dlsym(RTLD_NEXT, #name);                                            \
		return next;                                                                       \
	}

#define NEXT(name) next_##name()
#define FIND_NEXT(name) next_##name();
