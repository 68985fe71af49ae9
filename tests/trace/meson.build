executable('test-trace', 'test-trace.c', dependencies: trace)
