/* Writes a made-up trace and prints its path. Usage: write-sample TURNS CONNECTIONS BURST [NAME] */
#include <stdio.h>
#include <stdlib.h>

#include "tests/netplot/sample.h"

int
main(int argc, char **argv)
{
	g_assert_cmpint(argc, >=, 4);

	g_autofree char *path = sample_write(
		(Sample){ strtoul(argv[1], NULL, 10), strtoul(argv[2], NULL, 10),
	                  strtoul(argv[3], NULL, 10), .text = argv[4], .brief = true });

	puts(path);
	return EXIT_SUCCESS;
}
