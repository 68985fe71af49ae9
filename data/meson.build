foreach name : ['xcap', 'xcapanalyse', 'netplot', 'xcaplab']
  install_data(
    'completion.bash',
    rename: name,
    install_dir: get_option('datadir') / 'bash-completion' / 'completions',
  )
endforeach
