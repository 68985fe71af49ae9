/* xcap --print: the sink that writes every field of every message. */
#pragma once

#include "capture/print/options.h"
#include "capture/recorder.h"

typedef struct Printer Printer;

/* Takes `fd`, and borrows the rest. Messages call the file `label`. */
Printer *printer_new(const PrintOptions *options, int fd, const char *label, Recorder *recorder);
/* Once the recorder's connections are closed: flushes and frees it. False if it has failed. */
bool printer_finish(Printer *printer);

/* Writes what is buffered. After a failure, of which it tells the user, nothing more is printed. */
void printer_flush(Printer *printer);
bool printer_failed(const Printer *printer);

void printer_pause(Printer *printer, bool paused);
