subdir('schema')

xcb_proto = dependency('xcb-proto', version: '>= 1.15')

x11_tables = custom_target(
  'x11-tables',
  input: 'generate_tables.py',
  output: 'tables.c',
  command: [python, '-B', '@INPUT@', xcb_proto.get_variable('xcbincludedir'), '@OUTPUT@'],
  depend_files: files('allow_list.py', 'xcb_xml.py'),
)

x11 = declare_dependency(
  link_with: static_library(
    'x11',
    x11_tables,
    files(
      'catalogue.c',
      'codes.c',
      'decoder.c',
      'framer.c',
      'numbering.c',
      'renumber.c',
      'repeats.c',
      'search.c',
      'setup.c',
      'strict.c',
    ),
    dependencies: trace,
  ),
  dependencies: trace,
)
