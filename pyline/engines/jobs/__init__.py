"""The event-driven engine that follows individual jobs.

`trace` and `network` lower their input to the arrays of `records`, `engine` keeps those supplied, and `loop`
is the one compiled entry point. The other modules are the parts of that loop.
"""
