"""Finding a vehicle again: by picture, by example and by description, and along its route."""
