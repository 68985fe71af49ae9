/* The numbered files of a rotation: for x.xcap, they are x-000001.xcap, x-000002.xcap and so on. */
#pragma once

/* The caller frees it. */
char *rotation_path(const char *output, unsigned number);

/* The highest number in use, or 0. A new run goes on from there, and so displaces nothing. */
unsigned rotation_last_number(const char *output);

/* Deletes that file, and the unbroken run before it. */
void rotation_delete_up_to(const char *output, unsigned number);
