xcb_proto = dependency('xcb-proto', version: '>= 1.14')

# The distribution's xcbgen is installed for its own Python, which need not be first in PATH.
x11_schema_tables = custom_target(
  'x11-schema-tables',
  input: 'generate.py',
  output: 'tables.c',
  command: [
    find_program('/usr/bin/python3', 'python3'),
    '-B',
    '@INPUT@',
    xcb_proto.get_variable(pkgconfig: 'xcbincludedir'),
    '@OUTPUT@',
  ],
  depend_files: files('corrections.py', 'layouts.py', 'xcb.py'),
)

x11_schema = declare_dependency(
  link_with: static_library(
    'x11-schema',
    x11_schema_tables,
    files('schema.c', 'walk.c'),
    dependencies: common,
  ),
  dependencies: common,
)
