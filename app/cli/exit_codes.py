"""Exit codes, which scripts rely on."""

NOT_MET = 1  # a --require or --fail-if-worse failed
BAD_INPUT = 2
RUN_FAILED = 3
INTERRUPTED = 130
