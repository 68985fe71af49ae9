atoms = custom_target(
  'atoms.inc',
  input: 'base/atoms.py',
  output: 'atoms.inc',
  command: [python, '@INPUT@', dependency('xcb-proto').get_variable('xcbincludedir') / 'xproto.xml'],
  capture: true,
)

analyse = declare_dependency(
  link_with: static_library(
    'analyse',
    atoms,
    files(
      'advice/evidence.c',
      'advice/findings.c',
      'analysis.c',
      'base/catalogue.c',
      'base/cover.c',
      'base/glossary.c',
      'base/histogram.c',
      'base/tally.c',
      'drawing/milestones.c',
      'drawing/responsiveness.c',
      'drawing/screen.c',
      'input.c',
      'network/ledger.c',
      'network/path.c',
      'network/stream.c',
      'network/waits.c',
      'pass/answers.c',
      'pass/client.c',
      'pass/messages.c',
      'pass/packets.c',
      'pass/summary.c',
      'predict/pipe.c',
      'predict/replay.c',
      'report.c',
    ),
    dependencies: trace,
  ),
  dependencies: trace,
)

programs += {
  'xcapanalyse': {
    'sources': files(
      'main.c',
      'output/compare.c',
      'output/csv.c',
      'output/dump.c',
      'output/figures.c',
      'output/folded.c',
      'output/headline.c',
      'output/json.c',
      'output/page.c',
      'output/perfetto.c',
      'output/tables.c',
      'output/text.c',
    ),
    'dependencies': [analyse],
  },
}
manuals += {'xcapanalyse.1': files('xcapanalyse.1.scd')}
