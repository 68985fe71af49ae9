capture_sources += files('../command.c')
