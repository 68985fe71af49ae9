# These stand for other people's programs, so they have no sanitiser and always have their lines.
executable(
  'subject',
  'subject.c',
  dependencies: [xcb, dependency('x11'), dependency('threads')],
  c_args: ['-fno-sanitize=all', '-g'],
  link_args: ['-fno-sanitize=all'],
)
executable(
  'static',
  'static.c',
  c_args: ['-fno-sanitize=all', '-g'],
  link_args: ['-fno-sanitize=all', '-static'],
)
