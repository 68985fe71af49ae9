common = declare_dependency(
  link_with: static_library(
    'common',
    files(
      'cli.c',
      'emitter.c',
      'link.c',
      'out.c',
      'output.c',
      'quantity.c',
      'rotation.c',
      'text.c',
      'wayland.c',
    ),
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
