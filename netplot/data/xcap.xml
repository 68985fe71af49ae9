<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-xcap">
    <comment>X11 protocol trace</comment>
    <icon name="netplot"/>
    <magic priority="60">
      <match type="string" offset="0" value="\x5c\x2a\x4d\x18\x08\x00\x00\x00XCAP"/>
    </magic>
    <glob pattern="*.xcap"/>
  </mime-type>
</mime-info>
