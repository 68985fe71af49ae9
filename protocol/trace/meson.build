zstd = dependency('libzstd')

trace = declare_dependency(
  link_with: static_library(
    'trace',
    files('frames.c', 'names.c', 'reader.c', 'sink.c', 'writer.c'),
    dependencies: [common, zstd],
  ),
  dependencies: [common, zstd],
)
