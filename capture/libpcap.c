/* Loads libpcap. */
#include "capture/libpcap.h"

#include <dlfcn.h>

#include "capture/config.h"
#include "common/cli.h"

const Libpcap *
libpcap_load(GError **error)
{
	static Libpcap libpcap;
	void *handle = dlopen(LIBPCAP_SONAME, RTLD_LAZY);

	if (!handle) {
		fail(error, "%s; install libpcap", dlerror());
		return NULL;
	}
#define LOOK_UP(name) libpcap.name = dlsym(handle, "pcap_" #name);
	LIBPCAP_FUNCTIONS(LOOK_UP)
#undef LOOK_UP
	return &libpcap;
}
