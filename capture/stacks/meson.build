# --stacks: xcap's part, the library that goes into the command, and the program that finds names.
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

capture_sources += files('notes.c', 'stacks.c', 'symbols.c', 'table.c')

# It enters programs that were built without sanitisers, and brings no library in with it.
shared_module(
  'xcap-preload',
  files('notes.c', 'preload/callers.c', 'preload/hooks.c', 'preload/libxcb.c'),
  include_directories: root,
  dependencies: dependency('xcb').partial_dependency(compile_args: true),
  c_args: ['-fno-sanitize=all', '-ftls-model=initial-exec'],
  link_args: ['-fno-sanitize=all', '-static-libgcc'],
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
