"""Several runs: verdicts, rankings and history."""
