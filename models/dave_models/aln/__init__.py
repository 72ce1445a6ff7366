"""The attributes learning network: whether a crop shows a vehicle, and which kind."""
