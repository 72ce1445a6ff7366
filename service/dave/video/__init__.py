"""From a URL or a file to timed frames, and back to a file."""
