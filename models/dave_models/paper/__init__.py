"""The `paper` preset: DAVE as Zhou, Liu, Shao and Mellor published it."""
