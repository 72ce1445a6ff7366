"""Talking to a running service, for the command line and for users' programs."""
