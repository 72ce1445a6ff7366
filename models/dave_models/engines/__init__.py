"""Run a checkpoint on the CPU or on CUDA."""
