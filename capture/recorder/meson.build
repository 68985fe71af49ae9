foreach list : ['known-names', 'known-words']
  capture_sources += custom_target(
    list,
    input: list + '.txt',
    output: list + '.inc',
    command: [find_program('sed'), '-f', files('quote.sed'), '@INPUT@'],
    capture: true,
  )
endforeach

capture_sources += files(
  'allow_list.c',
  'candidate.c',
  'compression.c',
  'constants.c',
  'deflate_model.c',
  'model_feed.c',
  'public_names.c',
  'recorder.c',
  'servers.c',
  'trace_sink.c',
)
capture_dependencies += x11
