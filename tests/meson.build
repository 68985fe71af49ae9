# Programs named test-* are GLib test suites; test_units.py finds and runs them.
xcb = dependency('xcb')

subdir('clients')
subdir('common')
subdir('trace')
subdir('x11')
subdir('capture')
subdir('relay')
subdir('attach')
subdir('analyse')
subdir('netplot')
subdir('lab')
subdir('fuzz')
subdir('bench')

test(
  'suite',
  find_program('../scripts/isolated'),
  args: ['/usr/bin/python3', '-m', 'pytest', '-q'],
  env: {'XCAP_BUILD': meson.project_build_root()},
  workdir: meson.project_source_root(),
  timeout: 900,
)
