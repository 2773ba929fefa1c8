"""The exception for mistakes that a user can mend."""


class UserError(ValueError):
    """Bad input or a bad setting. The command line prints its message without a traceback."""
