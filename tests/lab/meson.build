executable('test-shaper', 'shaper.c', lab_shaper, dependencies: common)
executable('lab-client', 'client.c', dependencies: xcb, include_directories: root)
