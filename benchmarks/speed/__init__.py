"""What a frame costs the service, and how many cameras it holds, beside the peer."""
