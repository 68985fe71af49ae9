subdir('schema')

x11_dependencies = [x11_schema, dependency('libxxhash')]

x11 = declare_dependency(
  link_with: static_library(
    'x11',
    files(
      'model/codes.c',
      'model/server.c',
      'schema/meaning.c',
      'wire/catalogue.c',
      'wire/decoder.c',
      'wire/framer.c',
      'wire/numbering.c',
      'wire/renumber.c',
      'wire/repeats.c',
      'wire/search.c',
      'wire/setup.c',
      'wire/strict.c',
    ),
    dependencies: x11_dependencies,
  ),
  dependencies: x11_dependencies,
)
