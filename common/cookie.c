/* Finds a display's cookie in the user's authority file, as libxcb would. */
#include "common/cookie.h"

#include <X11/X.h>
#include <glib.h>
#include <netinet/in.h>

static Xauth *
find_entry(unsigned family, const void *address, size_t length, int number)
{
	char *scheme = "MIT-MAGIC-COOKIE-1";
	int scheme_length = strlen(scheme);
	g_autofree char *digits = g_strdup_printf("%d", number);

	return XauGetBestAuthByAddr(family, length, address, strlen(digits), digits, 1, &scheme,
	                            &scheme_length);
}

Xauth *
cookie_find_local(int number)
{
	return find_entry(FamilyLocal, g_get_host_name(), strlen(g_get_host_name()), number);
}

/* Loopback counts as local, which is how sshd files its cookie. */
Xauth *
cookie_find(const struct sockaddr_storage *address, int number)
{
	const struct in6_addr *ipv6 = &((const struct sockaddr_in6 *)address)->sin6_addr;
	const void *ipv4 = &((const struct sockaddr_in *)address)->sin_addr;
	const in_addr_t loopback = htonl(INADDR_LOOPBACK);

	if (address->ss_family == AF_UNIX)
		return cookie_find_local(number);
	if (address->ss_family == AF_INET6) {
		if (IN6_IS_ADDR_LOOPBACK(ipv6))
			return cookie_find_local(number);
		if (!IN6_IS_ADDR_V4MAPPED(ipv6))
			return find_entry(FamilyInternet6, ipv6, sizeof(*ipv6), number);
		ipv4 = ipv6->s6_addr + 12;
	}
	if (memcmp(ipv4, &loopback, sizeof(loopback)) == 0)
		return cookie_find_local(number);
	return find_entry(FamilyInternet, ipv4, sizeof(loopback), number);
}
