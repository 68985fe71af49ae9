capture_sources += files(
  'authority.c',
  'bridge.c',
  'channel.c',
  'display.c',
  'holds.c',
  'relay.c',
  'remote.c',
)
capture_dependencies += cookie
