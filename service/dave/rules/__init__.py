"""Functions of a vehicle's timed path."""
