"""The shapes of settings, cameras, queue entries and events."""
