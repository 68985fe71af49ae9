sample = declare_dependency(
  link_with: static_library('sample', 'sample.c', dependencies: viewer),
  dependencies: viewer,
)
foreach name : ['test-draw', 'test-figure', 'test-table', 'test-xpl', 'bench-frames', 'write-sample']
  executable(name, name + '.c', dependencies: sample)
endforeach
