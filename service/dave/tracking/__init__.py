"""From boxes to vehicles that last, and their best crops."""
