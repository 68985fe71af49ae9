atoms = custom_target(
  'atoms.inc',
  input: 'atoms.py',
  output: 'atoms.inc',
  command: [python, '@INPUT@', dependency('xcb-proto').get_variable('xcbincludedir') / 'xproto.xml'],
  capture: true,
)

analyse = declare_dependency(
  link_with: static_library(
    'analyse',
    atoms,
    files(
      'analysis.c',
      'catalogue.c',
      'client.c',
      'cover.c',
      'evidence.c',
      'findings.c',
      'glossary.c',
      'histogram.c',
      'input.c',
      'ledger.c',
      'milestones.c',
      'path.c',
      'pipe.c',
      'replay.c',
      'report.c',
      'responsiveness.c',
      'screen.c',
      'stream.c',
      'summary.c',
      'tally.c',
      'waits.c',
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
      'output/emitter.c',
      'output/figures.c',
      'output/folded.c',
      'output/json.c',
      'output/out.c',
      'output/page.c',
      'output/perfetto.c',
      'output/tables.c',
      'output/text.c',
    ),
    'dependencies': [analyse],
  },
}
manuals += {'xcapanalyse.1': files('xcapanalyse.1.scd')}
