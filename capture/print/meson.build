capture_sources += files('filter.c', 'json.c', 'line.c', 'options.c', 'printer.c', 'text.c')
