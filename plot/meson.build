plot_dependencies = [common, dependency('pangocairo'), dependency('fontconfig'), dependency('libisal')]
plot = declare_dependency(
  link_with: static_library(
    'plot',
    files(
      'chart.c',
      'draw/axis.c',
      'draw/canvas.c',
      'draw/picture.c',
      'draw/theme.c',
      'draw/type.c',
    ),
    dependencies: plot_dependencies,
  ),
  dependencies: plot_dependencies,
)

# Traces and xplot files as pictures: all of netplot but its window.
viewer_dependencies = [plot, analyse, dependency('zlib')]
viewer = declare_dependency(
  link_with: static_library(
    'viewer',
    files(
      'document.c',
      'figure/figure.c',
      'figure/frame.c',
      'figure/labels.c',
      'figure/legend.c',
      'figure/pick.c',
      'figure/round-trips.c',
      'figure/ruler.c',
      'figure/sequence.c',
      'figure/strips.c',
      'model/describe.c',
      'model/lane.c',
      'model/load.c',
      'model/search.c',
      'model/table.c',
      'model/timeline.c',
      'options.c',
      'xpl/draw.c',
      'xpl/export.c',
      'xpl/page.c',
      'xpl/parse.c',
    ),
    dependencies: viewer_dependencies,
  ),
  dependencies: viewer_dependencies,
)

programs += {'netplot': {'sources': files('main.c'), 'dependencies': [viewer]}}
manuals += {'netplot.1': files('netplot.1.scd')}

gtk = dependency('gtk+-3.0', version: '>= 3.24', required: get_option('gui'))
if gtk.found()
  programs += {
    'netplot-window': {
      'sources': [
        files(
          'window/area.c',
          'window/commands.c',
          'window/dialogs.c',
          'window/find.c',
          'window/gestures.c',
          'window/main.c',
          'window/selection.c',
          'window/sidebar.c',
          'window/window.c',
        ),
        import('gnome').compile_resources('resources', 'window/resources.xml', source_dir: 'window'),
      ],
      'dependencies': [viewer, gtk, declare_dependency(compile_args: '-DG_LOG_DOMAIN="netplot"')],
    },
  }
  datadir = get_option('datadir')
  install_data('data/netplot.desktop', install_dir: datadir / 'applications')
  install_data('data/netplot.svg', install_dir: datadir / 'icons/hicolor/scalable/apps')
  install_data('data/xcap.xml', install_dir: datadir / 'mime/packages')
endif
