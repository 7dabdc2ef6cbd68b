import logging
import traceback

DATABASE_AWAY = "The database is away or full, so nothing was stored. Try again shortly."


class Refusal(Exception):
    """A request that cannot be met. The message names the cause and is shown to the user as is."""


def cause(error: OSError) -> str:
    """The operating system's own words for an error, to end a sentence with."""
    return (error.strerror or str(error)).lower()


def log_without_text(logger: logging.Logger, error: Exception, where: str) -> str:
    """Log a bug by its type and place, as its message can quote a conversation. The result is
    what to tell the user.
    """
    name = type(error).__name__
    logger.error("%s in %s:\n%s", name, where, "".join(traceback.format_tb(error.__traceback__)))
    return f"An unexpected error ({name}). The server's log shows where."
