executable('habits', 'habits.c', dependencies: [xcb, dependency('xcb-xtest')])
executable('test-actions', 'test-actions.c', dependencies: analyse, c_args: '-Wno-missing-field-initializers')
executable('test-analysis', 'test-analysis.c', dependencies: analyse)
executable('test-remedies', 'test-remedies.c', dependencies: analyse)

# The cases are data, and leave out the members that they do not need.
short_cases = '-Wno-missing-field-initializers'
generator = declare_dependency(
  link_with: static_library(
    'generator',
    'generator.c',
    'generator_capture.c',
    'generator_tcp.c',
    'script.c',
    'script_habits.c',
    c_args: short_cases,
    dependencies: analyse,
  ),
  compile_args: short_cases,
  dependencies: analyse,
)
foreach name : ['generated', 'graph', 'milestones', 'network', 'predictions', 'thresholds']
  executable('test-' + name, 'test-' + name + '.c', dependencies: generator)
endforeach
executable('users', 'users.c', dependencies: analyse)
executable(
  'advice',
  'advice.c',
  dependencies: [
    xcb,
    dependency('gl'),
    dependency('x11-xcb'),
    dependency('xcb-xtest'),
    dependency('xext'),
  ],
  c_args: '-fno-sanitize=all',
  link_args: '-fno-sanitize=all',
)
executable('made-trace', 'made-trace.c', dependencies: trace)

# xcap preloads a library, which a sanitised program refuses.
executable(
  'peers',
  'peers.c',
  '../clients/pattern.c',
  include_directories: '../..',
  dependencies: [dependency('x11'), dependency('threads')],
  c_args: '-fno-sanitize=all',
  link_args: '-fno-sanitize=all',
)
