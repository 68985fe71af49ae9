executable('test-notes', 'notes.c', '../../capture/stacks/notes.c', dependencies: common)
executable('test-holds', 'holds.c', '../../capture/relay/holds.c', dependencies: common)
executable('records', 'records.c', dependencies: trace)

# The client stands for other people's programs, so it has no sanitiser and always has its lines.
relay_client = {
  'dependencies': [xcb, dependency('xcb-shm'), dependency('threads'), cc.find_library('dl')],
  'c_args': ['-fno-sanitize=all', '-g'],
  'link_args': ['-fno-sanitize=all'],
}
executable('client', 'client.c', kwargs: relay_client)
shared_module('client-plugin', 'client.c', kwargs: relay_client)
