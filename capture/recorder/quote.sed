# Makes a C string of a list, without its comments and empty lines.
/^#/d
/^$/d
s/.*/"&\\n"/
