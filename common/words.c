/* Lists of words that end with NULL. */
#include "common/words.h"

#include <glib.h>

void
words_append(char ***words, const char *const *more)
{
	unsigned count = *words ? g_strv_length(*words) : 0;
	unsigned added = more ? g_strv_length((char **)more) : 0;

	*words = g_renew(char *, *words, count + added + 1);
	for (unsigned i = 0; i < added; i++)
		(*words)[count + i] = g_strdup(more[i]);
	(*words)[count + added] = NULL;
}
