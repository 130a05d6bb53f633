"""The one exception whose message is meant for the user."""


class UserError(Exception):
    """A problem that the user can mend. Commands print its message, with no traceback."""
