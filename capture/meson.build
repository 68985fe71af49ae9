capture_sources = files(
  'command.c',
  'controls.c',
  'extensions.c',
  'file/continuation.c',
  'file/convert.c',
  'file/feed.c',
  'file/merge.c',
  'file/savefile.c',
  'files.c',
  'live/owners.c',
  'live/sniff.c',
  'live/tap.c',
  'marks.c',
  'net/flow.c',
  'net/flows.c',
  'net/fragments.c',
  'net/packet.c',
  'net/sniffer.c',
  'net/stream.c',
  'options.c',
  'privileges.c',
  'recording.c',
  'spool.c',
)
capture_dependencies = [
  common,
  trace,
  dependency('libcap'),
  dependency('libpcap'),
  dependency('libzstd'),
  dependency('threads'),
  cc.find_library('dl'),
  cc.find_library('rt'),
  dependency('xcb'),
  dependency('zlib'),
]

# These add their own sources and libraries.
subdir('attach')
subdir('print')
subdir('recorder')
subdir('relay')
subdir('stacks')

capture = declare_dependency(
  link_with: static_library('capture', capture_sources, dependencies: capture_dependencies),
  dependencies: capture_dependencies,
)

programs += {'xcap': {'sources': files('main.c'), 'dependencies': [capture]}}
manuals += {'xcap.1': files('xcap.1.scd')}

configure_file(
  input: 'xcap@.service.in',
  output: 'xcap@.service',
  configuration: {'bindir': get_option('prefix') / get_option('bindir')},
  install_dir: 'lib/systemd/system',
)
