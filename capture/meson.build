# The sub-folders add their own sources and libraries.
capture_sources = []
capture_dependencies = []

subdir('recorder')
subdir('relay')
subdir('preload')
