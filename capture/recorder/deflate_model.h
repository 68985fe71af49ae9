/* Estimates the size to which zlib at level 6 would deflate a stream, in an eighth of its time. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct DeflateModel DeflateModel;

DeflateModel *deflate_model_new(void);
void deflate_model_free(DeflateModel *model);

/* Takes the stream's next bytes, at least one, and returns their size once deflated. `*credit`
 * falls by the work done, in symbols; the bytes after it has run out are assumed to be alike. */
double deflate_model_add(DeflateModel *model, const uint8_t *bytes, size_t length, int64_t *credit);
