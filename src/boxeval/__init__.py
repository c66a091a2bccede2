"""Fast, exact evaluation of object detectors on images and video."""

import lazy_loader

# The names in __init__.pyi load on first use, so a program pays only for the parts that it calls.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
