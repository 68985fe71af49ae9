executable('test-common', 'test-common.c', dependencies: common)
