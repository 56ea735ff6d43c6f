"""The one error that the user can mend."""


class InputError(ValueError):
    """Bad input. The message names the file and line, where there is one, and the mend."""
