capture_sources += files('candidate.c', 'recorder.c', 'servers.c')
capture_dependencies += x11
