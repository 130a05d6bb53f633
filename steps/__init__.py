# First, so that its settings hold while a job imports its libraries.
import utils  # noqa: F401
