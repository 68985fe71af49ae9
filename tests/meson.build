# Programs named test-* are GLib test suites; test_units.py finds and runs them.
xcb = dependency('xcb')

subdir('common')
subdir('trace')
subdir('x11')
subdir('capture')
subdir('relay')
subdir('analyse')
subdir('netplot')
subdir('lab')
subdir('fuzz')
subdir('bench')
