netplot(1)

# NAME

netplot - plot X11 traces
