capture_sources += files(
  '../command.c',
  'authority.c',
  'bridge.c',
  'channel.c',
  'display.c',
  'environment.c',
  'process.c',
  'relay.c',
  'remote.c',
)
capture_dependencies += [dependency('xau'), dependency('xcb')]
