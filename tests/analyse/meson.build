executable('habits', 'habits.c', dependencies: [xcb, dependency('xcb-xtest')])
executable('test-analysis', 'test-analysis.c', dependencies: analyse)
