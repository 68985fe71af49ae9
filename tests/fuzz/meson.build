# Without -Dfuzz=true, each target is a plain program that replays the files that it is given.
fuzz_targets = {
  'date': [analyse],
  'packet': [x11_rig],
  'print': [capture],
  'savefile': [capture],
  'trace': [analyse],
  'x11': [x11_rig],
  'xpl': [viewer],
}

foreach name, dependencies : fuzz_targets
  executable(
    'fuzz-' + name,
    files(name + '.c'),
    get_option('fuzz') ? [] : files('replay.c'),
    link_args: get_option('fuzz') ? ['-fsanitize=fuzzer'] : [],
    dependencies: dependencies,
  )
endforeach
