lab_shaper = files('shaper.c')

programs += {
  'xcaplab': {
    'sources': lab_shaper + files(
      'advise.c',
      'advise_look.c',
      'advise_print.c',
      'advise_trial.c',
      'cell.c',
      'child.c',
      'desktop.c',
      'emulator.c',
      'experiment.c',
      'fingerprint.c',
      'interface.c',
      'main.c',
      'matrix.c',
      'options.c',
      'own_display.c',
      'process.c',
      'result.c',
      'sandbox.c',
      'screen.c',
      'site.c',
      'stopwatch.c',
      'summary.c',
      'transport.c',
    ),
    'dependencies': [
      common,
      trace,
      analyse,
      plot,
      dependency('libcap'),
      cookie,
      dependency('xcb'),
      dependency('xcb-damage'),
      dependency('xcb-xinput'),
    ],
  },
}
manuals += {'xcaplab.1': files('xcaplab.1.scd')}
manuals += {'xcap-nxagent.1': files('xcap-nxagent.1.scd')}
