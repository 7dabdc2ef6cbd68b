"""How a model call fails, sorted by what can be done about it."""

from enum import Enum, auto


class Fault(Enum):
    UNAVAILABLE = auto()  # A rate limit or a dead server: waiting helps.
    NEEDS_OWNER = auto()  # A bad key, no credit or no such model: a person has to act.
    TIMED_OUT = auto()
    REFUSED = auto()
    SERVER_ERROR = auto()  # This request failed, and another try may not.
    REJECTED = auto()  # The server will never take this request.
    PROMPT_CUT = auto()  # The server answered without all of the prompt. A shorter one may fit.
    CUT_OFF = auto()
    EMPTY = auto()
    INVALID = auto()


class ModelError(Exception):
    """The message is written for the user, and holds no key."""

    def __init__(self, fault: Fault, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.fault = fault
        self.retry_after = retry_after


class CallAbandoned(Exception):
    """The caller no longer wanted the answer."""
