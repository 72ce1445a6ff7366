"""Finding a vehicle again by its looks: the ALN's embedding, and the methods of the VeRi paper."""
