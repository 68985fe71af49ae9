subdir('schema')

xcb_proto = dependency('xcb-proto', version: '>= 1.15')

x11_tables = custom_target(
  'x11-tables',
  input: 'generate_tables.py',
  output: 'tables.c',
  command: [python, '-B', '@INPUT@', xcb_proto.get_variable('xcbincludedir'), '@OUTPUT@'],
  depend_files: files('allow_list.py', 'xcb_xml.py'),
)

x11_atoms = custom_target(
  'x11-atoms',
  input: 'model/atoms.py',
  output: 'atoms.inc',
  command: [python, '@INPUT@', xcb_proto.get_variable('xcbincludedir') / 'xproto.xml'],
  capture: true,
)

x11 = declare_dependency(
  link_with: static_library(
    'x11',
    x11_atoms,
    x11_tables,
    files(
      'catalogue.c',
      'codes.c',
      'decoder.c',
      'framer.c',
      'model/server.c',
      'numbering.c',
      'renumber.c',
      'repeats.c',
      'schema/meaning.c',
      'search.c',
      'setup.c',
      'strict.c',
    ),
    dependencies: trace,
  ),
  dependencies: trace,
)
