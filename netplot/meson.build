plot_dependencies = [common, dependency('pangocairo'), dependency('libdeflate')]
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
