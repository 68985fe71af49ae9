executable('habits', 'habits.c', dependencies: [xcb, dependency('xcb-xtest')])
