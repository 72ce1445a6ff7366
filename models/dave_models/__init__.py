"""The networks of DAVE: arrays in, arrays out."""
