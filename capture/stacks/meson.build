# Watching the command: xcap's part, the library that goes into the command, and the program that finds names.
helpers_dir = get_option('libdir') / 'xcap'
helpers_from_bindir = run_command(
  python,
  '-c', 'import os, sys; print(os.path.relpath(*sys.argv[1:]), end="")',
  get_option('prefix') / helpers_dir,
  get_option('prefix') / get_option('bindir'),
  check: true,
).stdout()

capture_config.set_quoted('HELPERS_BUILT', 'capture/stacks')
capture_config.set_quoted('HELPERS_INSTALLED', helpers_from_bindir)

capture_sources += files(
  'library.c',
  'loadable.c',
  'notes.c',
  'symbols.c',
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

executable(
  'xcap-symbols',
  files('lookup/main.c'),
  dependencies: [common, dependency('libdw'), cc.find_library('supc++', static: true)],
  install: true,
  install_dir: helpers_dir,
)
