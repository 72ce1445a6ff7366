"""A rendered road scene whose true vehicles, paths and speeds are known: demo cameras, test footage, training."""
