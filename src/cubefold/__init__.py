"""From a hyperspectral cube and a few labels to features, a class map and an honest accuracy."""

import lazy_loader

__version__ = "0.3.0"

# The public names are listed in __init__.pyi. Each is imported on first use, because
# scikit-learn alone takes longer to import than a cube takes to map.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
