x11_rig = declare_dependency(
  link_with: static_library('x11-rig', files('rig.c', 'script.c'), dependencies: capture),
  dependencies: capture,
)

foreach name : ['test-framing', 'test-model', 'test-recognition', 'test-recovery', 'test-remote', 'crowd']
  executable(
    name,
    files(name + '.c'),
    c_args: '-DDATA="@0@"'.format(meson.project_source_root() / 'tests' / 'data'),
    dependencies: x11_rig,
  )
endforeach

executable('interns', 'interns.c', dependencies: xcb)
