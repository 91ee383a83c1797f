"""Questions that any family of models can be asked: how likely, which is best, and how critical."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
