"""Resolution and relevance: of a sample, at their maximum, and in the ideal limit."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
