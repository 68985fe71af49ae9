libpcap = dependency('libpcap')
libpcap_headers = run_command(
  'objdump', '-p', libpcap.get_variable('libdir') / 'libpcap.so',
  check: true,
).stdout()
capture_config = configuration_data()
capture_config.set_quoted('LIBPCAP_SONAME', libpcap_headers.split('SONAME')[1].split()[0])

capture_sources = files(
  'command.c',
  'controls.c',
  'extensions.c',
  'file/convert.c',
  'file/feed.c',
  'file/merge.c',
  'file/savefile.c',
  'file/sequel.c',
  'files.c',
  'libpcap.c',
  'live/sniff.c',
  'live/tap.c',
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
  dependency('libcap-ng'),
  libpcap.partial_dependency(compile_args: true),
  dependency('libzstd'),
  dependency('xcb'),
  dependency('zlib'),
]

# These add their own sources and libraries.
subdir('recorder')
subdir('relay')
subdir('stacks')
configure_file(output: 'config.h', configuration: capture_config)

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
