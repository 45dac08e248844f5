"""The one way to refuse something."""


class InputError(ValueError):
    """A request, file or setting that cannot be used. The message is one line: the cause, then the remedy."""
