"""Tables are defined beside the code that uses them, and `metadata` knows only those that have been imported."""

from importlib import import_module
from pkgutil import iter_modules

import dave.store

for module in iter_modules(dave.store.__path__, "dave.store."):
    import_module(module.name)
