project(
  'xcap',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'optimization=2', 'debug=true', 'b_lto=true'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DXCAP_VERSION="@0@"'.format(meson.project_version()),
  '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_74',
  '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_74',
  '-Wno-unused-parameter',
  '-Wshadow',
  '-Wmissing-prototypes',
  '-Wformat=2',
  language: 'c',
)
if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

root = include_directories('.')
glib = dependency('glib-2.0', version: '>= 2.74')
libm = cc.find_library('m')
python = find_program('python3')

# Each folder adds to these. The programs are built here, side by side, because
# they look for one another beside themselves.
programs = {}
manuals = {}

subdir('common')
subdir('protocol/trace')
subdir('protocol/x11')
subdir('capture')
subdir('analyse')
subdir('plot')
subdir('lab')
subdir('data')

foreach name, program : programs
  executable(name, program['sources'], dependencies: program['dependencies'], install: true)
endforeach

scdoc = find_program('scdoc')
foreach name, source : manuals
  custom_target(
    name,
    input: source,
    output: name,
    command: scdoc,
    feed: true,
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man' + name.split('.')[-1],
  )
endforeach

documents = get_option('datadir') / 'doc' / 'xcap'
install_data('README.md', 'NEWS.md', install_dir: documents)
install_subdir('docs', install_dir: documents)
install_subdir('traces', install_dir: documents)

if get_option('tests')
  subdir('tests')
endif
