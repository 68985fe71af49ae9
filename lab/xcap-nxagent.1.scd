xcap-nxagent(1)

# NAME

xcap-nxagent - run an X program under nxagent, so that it waits less for a
distant screen

# SYNOPSIS

*xcap-nxagent* _command_ [_argument_...]

# DESCRIPTION

Run it on the host, in an *ssh -X* session. It starts a rootless *nxagent*(1),
which answers most of the program's questions there and shows its windows on
*$DISPLAY*. Nothing is needed at the desk. The script needs only a shell,
*nxagent* and *xauth*(1), so it can be copied to a host without the rest of
xcap.

The agent listens on a local socket alone, and admits only those who have its
cookie. It ends when the command has ended and no program is connected to it.

# LIMITS

The agent makes some 75 round trips of its own, so a program that makes few
becomes slower. OpenGL programs and GTK 4 programs do not start. *xcaplab
advise* tells whether it helps.

# EXIT STATUS

That of _command_; 1 if the agent did not start, 2 for wrong usage, and 127 if
a program is missing.

# SEE ALSO

*xcaplab*(1), *nxagent*(1)
