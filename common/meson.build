# Found from the programs' own folder, so that the prefix can be moved.
helpers_dir = get_option('libdir') / 'xcap'
helpers_from_bindir = run_command(
  python,
  '-c', 'import os, sys; print(os.path.relpath(*sys.argv[1:]), end="")',
  get_option('prefix') / helpers_dir,
  get_option('prefix') / get_option('bindir'),
  check: true,
).stdout()

common = declare_dependency(
  link_with: static_library(
    'common',
    files(
      'cli.c',
      'emitter.c',
      'link.c',
      'out.c',
      'output.c',
      'process.c',
      'quantity.c',
      'rotation.c',
      'switches.c',
      'text.c',
      'wayland.c',
      'words.c',
    ),
    c_args: '-DHELPERS_FROM_BINDIR="@0@"'.format(helpers_from_bindir),
    include_directories: root,
    dependencies: [glib, libm],
  ),
  include_directories: root,
  dependencies: [glib, libm],
)

# Apart, so that only the programs which reach a display need libXau.
cookie_dependencies = [common, dependency('xau')]
cookie = declare_dependency(
  link_with: static_library('cookie', 'cookie.c', dependencies: cookie_dependencies),
  dependencies: cookie_dependencies,
)
