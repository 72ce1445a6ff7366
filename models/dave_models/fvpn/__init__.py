"""The fast vehicle proposal network: where the vehicles are."""
