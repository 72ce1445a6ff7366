"""Frames to candidates to observations to events. Knows nothing of Redis, SQL or HTTP."""
