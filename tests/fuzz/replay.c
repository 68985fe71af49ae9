/* Runs a fuzz target on each file named, in a build without libFuzzer. */
#include "common/cli.h"
#include "tests/fuzz/target.h"

int
main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		g_autoptr(GError) error = NULL;
		g_autofree char *contents = NULL;
		g_autofree uint8_t *exact = NULL;
		size_t size;

		if (!g_file_get_contents(argv[i], &contents, &size, &error))
			return cli_failure(error);
		/* Without GLib's closing NUL, a sanitiser sees any read beyond the end. */
		exact = g_memdup(contents, MAX(size, 1));
		LLVMFuzzerTestOneInput(exact, size);
	}
	return 0;
}
