capture_sources += files(
  'attach.c',
  'calls.c',
  'descriptors.c',
  'display.c',
  'observations.c',
  'peers.c',
  'session.c',
  'tracer.c',
  'unwinder.c',
  'waits.c',
)
capture_dependencies += dependency('libdw')
