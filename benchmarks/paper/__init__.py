"""The experiments of the DAVE paper, on the data that we have."""
