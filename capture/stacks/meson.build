# Watching the command: xcap's part, and the library that goes into the command.
capture_dependencies += symbols
capture_sources += files(
  'library.c',
  'loadable.c',
  'notes.c',
  'table.c',
  'timeline.c',
  'watch.c',
)

# It enters programs that were built without sanitisers, and brings no library in with it.
shared_module(
  'xcap-preload',
  files(
    'loadable.c',
    'notes.c',
    'preload/callers.c',
    'preload/exec.c',
    'preload/imports.c',
    'preload/libxcb.c',
    'preload/python.c',
    'preload/sleeps.c',
    'preload/sockets.c',
  ),
  include_directories: root,
  dependencies: [dependency('threads'), cc.find_library('dl'), cc.find_library('rt')],
  c_args: ['-fno-sanitize=all', '-ftls-model=initial-exec'],
  link_args: ['-fno-sanitize=all', '-static-libgcc', '-Wl,-z,now'],
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: helpers_dir,
)
