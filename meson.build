project(
  'xcap',
  'c',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>= 0.56',
  default_options: ['c_std=gnu11', 'warning_level=2', 'optimization=2', 'debug=true', 'b_lto=true'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DXCAP_VERSION="@0@"'.format(meson.project_version()),
  '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_66',
  '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_66',
  '-Wno-unused-parameter',
  '-Wno-missing-field-initializers',
  '-Wshadow',
  '-Wmissing-prototypes',
  '-Wformat=2',
  language: 'c',
)
if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

root = include_directories('.')
glib = dependency('glib-2.0', version: '>= 2.66')
libm = cc.find_library('m')
python = find_program('python3')

# Each folder adds to these. The programs are built here, side by side, because
# they look for one another beside themselves.
programs = {}
manuals = {}

subdir('common')
subdir('protocol/trace')
subdir('protocol/x11')
subdir('symbols')
subdir('capture')
subdir('analyse')

if get_option('drawing')
  # netplot's rules stand here: subdir('netplot') would make a folder where build/netplot must be.
  plot_dependencies = [common, dependency('pangocairo')]
  plot = declare_dependency(
    link_with: static_library(
      'plot',
      files(
        'netplot/chart.c',
        'netplot/draw/axis.c',
        'netplot/draw/canvas.c',
        'netplot/draw/picture.c',
        'netplot/draw/text.c',
        'netplot/draw/theme.c',
      ),
      dependencies: plot_dependencies,
    ),
    dependencies: plot_dependencies,
  )

  # Traces and xplot files as pictures: all of netplot but its window.
  viewer_dependencies = [plot, report_text, dependency('zlib')]
  viewer = declare_dependency(
    link_with: static_library(
      'viewer',
      files(
        'netplot/document.c',
        'netplot/figure/actions.c',
        'netplot/figure/figure.c',
        'netplot/figure/flame.c',
        'netplot/figure/frame.c',
        'netplot/figure/labels.c',
        'netplot/figure/legend.c',
        'netplot/figure/pick.c',
        'netplot/figure/round-trips.c',
        'netplot/figure/ruler.c',
        'netplot/figure/sequence.c',
        'netplot/figure/strips.c',
        'netplot/html.c',
        'netplot/model/builder.c',
        'netplot/model/describe.c',
        'netplot/model/list.c',
        'netplot/model/load.c',
        'netplot/model/predicted.c',
        'netplot/model/states.c',
        'netplot/model/table.c',
        'netplot/model/timeline.c',
        'netplot/model/typing.c',
        'netplot/model/window_names.c',
        'netplot/options.c',
        'netplot/xpl/draw.c',
        'netplot/xpl/export.c',
        'netplot/xpl/page.c',
        'netplot/xpl/parse.c',
      ),
      dependencies: viewer_dependencies,
    ),
    dependencies: viewer_dependencies,
  )

  programs += {'netplot': {'sources': files('netplot/main.c'), 'dependencies': [viewer]}}
  manuals += {'netplot.1': files('netplot/netplot.1.scd')}

  gtk = dependency('gtk+-3.0', version: '>= 3.24', required: get_option('gui'))
  if gtk.found()
    programs += {
      'netplot-window': {
        'sources': [
          files(
            'netplot/window/area.c',
            'netplot/window/callers.c',
            'netplot/window/commands.c',
            'netplot/window/dialogs.c',
            'netplot/window/follow.c',
            'netplot/window/gestures.c',
            'netplot/window/links.c',
            'netplot/window/main.c',
            'netplot/window/messages.c',
            'netplot/window/places.c',
            'netplot/window/scope.c',
            'netplot/window/sidebar.c',
            'netplot/window/widgets.c',
            'netplot/window/window.c',
          ),
          import('gnome').compile_resources('resources', 'netplot/window/resources.xml', source_dir: 'netplot/window'),
        ],
        'dependencies': [viewer, gtk, declare_dependency(compile_args: '-DG_LOG_DOMAIN="netplot"')],
      },
    }
    datadir = get_option('datadir')
    install_data('netplot/data/netplot.desktop', install_dir: datadir / 'applications')
    install_data('netplot/data/netplot.svg', install_dir: datadir / 'icons/hicolor/scalable/apps')
    install_data('netplot/data/xcap.xml', install_dir: datadir / 'mime/packages')
    meson.add_install_script('netplot/data/register', datadir)
  endif

  subdir('lab')
endif
subdir('data')

foreach name, program : programs
  executable(name, program['sources'], dependencies: program['dependencies'], install: true)
endforeach

# Beside xcaplab, which looks for it there.
custom_target(
  'xcap-nxagent',
  input: 'lab/xcap-nxagent',
  output: 'xcap-nxagent',
  command: ['cp', '@INPUT@', '@OUTPUT@'],
  install: true,
  install_dir: get_option('bindir'),
)

scdoc = find_program('scdoc')
foreach name, source : manuals
  custom_target(
    name,
    input: source,
    output: name,
    command: ['sh', '-c', '"$0" < "$1"', scdoc, '@INPUT@'],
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
