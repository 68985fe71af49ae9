zstd = dependency('libzstd')

trace = declare_dependency(
  link_with: static_library(
    'trace',
    files(
      'arguments.c',
      'frames.c',
      'names.c',
      'reader.c',
      'reader_long.c',
      'sink.c',
      'writer.c',
      'writer_short.c',
    ),
    dependencies: [common, zstd],
  ),
  dependencies: [common, zstd],
)
