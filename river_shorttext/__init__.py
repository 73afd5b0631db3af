"""Fast online classification of short texts, for River.

Names are imported on first use, so that the command line starts without Numba. They are listed in
`__init__.pyi`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
