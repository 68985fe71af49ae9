executable('test-spool', 'spool.c', dependencies: capture)
