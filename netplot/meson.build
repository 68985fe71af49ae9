plot_dependencies = [common, dependency('pangocairo'), dependency('libdeflate')]
plot = declare_dependency(
  link_with: static_library(
    'plot',
    files(
      '../plot/chart.c',
      '../plot/draw/axis.c',
      '../plot/draw/canvas.c',
      '../plot/draw/picture.c',
      '../plot/draw/theme.c',
      '../plot/draw/type.c',
    ),
    dependencies: plot_dependencies,
  ),
  dependencies: plot_dependencies,
)
