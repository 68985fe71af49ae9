common = declare_dependency(
  link_with: static_library(
    'common',
    files('cli.c', 'link.c', 'output.c', 'quantity.c', 'text.c'),
    include_directories: root,
    dependencies: [glib, libm],
  ),
  include_directories: root,
  dependencies: [glib, libm],
)
