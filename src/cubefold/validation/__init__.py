"""What must stay together when samples are held out, and how a candidate is chosen."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["splits"])
