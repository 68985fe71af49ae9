# xcap preloads a library, which a sanitised program refuses.
foreach name, libraries : {'xcb': [xcb], 'xlib': [dependency('x11')], 'socket': []}
  executable(
    name + '-client',
    name + '.c',
    'pattern.c',
    dependencies: libraries + [dependency('threads')],
    c_args: '-fno-sanitize=all',
    link_args: '-fno-sanitize=all',
  )
endforeach
