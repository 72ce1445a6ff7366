"""One resumable loop, and a task for each network."""
