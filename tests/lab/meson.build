executable('test-shaper', 'shaper.c', lab_shaper, dependencies: common)
# --stacks preloads a library, which a sanitised program refuses.
executable(
  'lab-client',
  'client.c',
  dependencies: xcb,
  include_directories: root,
  c_args: '-fno-sanitize=all',
  link_args: '-fno-sanitize=all',
)
