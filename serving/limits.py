"""The defaults of `serve`, apart so that the command line can show them without loading a server."""

MAX_RUNS = 512
MAX_BODY_MB = 10
