"""What cubefold raises."""


class CubefoldError(ValueError):
    """Bad input. The message names the file or setting, the cause and the remedy."""


class CubefoldWarning(UserWarning):
    """The work went on, under an assumption that the user should check."""
