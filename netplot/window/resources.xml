<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/netplot">
    <file>window.css</file>
    <file>window.ui</file>
  </gresource>
</gresources>
