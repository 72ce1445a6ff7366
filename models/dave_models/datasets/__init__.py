"""Training data: reading it, sampling it and roughening it."""
