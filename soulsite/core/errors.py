class Refusal(Exception):
    """A request that cannot be met. The message names the cause and is shown to the user as is."""


def cause(error: OSError) -> str:
    """The operating system's own words for an error, to end a sentence with."""
    return (error.strerror or str(error)).lower()
