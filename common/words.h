/* Lists of words that end with NULL, such as a command's arguments. */
#pragma once

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Appends copies of `more` to a list that g_strfreev() frees. Either may be NULL. */
void words_append(char ***words, const char *const *more);
