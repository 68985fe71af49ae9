# Names for the addresses in call stacks: the program that finds them, and the way to ask it.
symbols = declare_dependency(
  link_with: static_library('symbols', 'symbols.c', dependencies: trace),
  dependencies: trace,
)

executable(
  'xcap-symbols',
  files('files.c', 'main.c'),
  dependencies: [common, dependency('libdw'), cc.find_library('supc++', static: true)],
  install: true,
  install_dir: helpers_dir,
)
