"""Reads the many shapes of a server's error, and says what it means for the user."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from soulsite.core.text.encoding import storable
from soulsite.core.text.formatting import shorten
from soulsite.core.text.masking import MASK, mask
from soulsite.llm.endpoint import Endpoint
from soulsite.llm.errors import Fault, ModelError

MAX_WAIT_SECONDS = 3600
_BILLING = re.compile(
    r"insufficient_quota|credit_balance_exhausted|(usage|spend)_limit_exceeded|billing_"
)
# Some providers answer 400 to these, with the cause only in the words.
_BILLING_WORDS = re.compile(r"credit balance|spend(ing)? limit|usage limits?")
_KEY_WORDS = re.compile(r"api[ _-]?key|workspace-id")
_MODEL_WORDS = re.compile(
    r"model_not_found|(invalid|unknown|no such|not a valid) model|no models? loaded"
    r"|model\b.{0,80}(not found|does not exist)"
)
_FILTER_WORDS = re.compile(r"content_filter|content_policy|moderation|flagged")
_TOO_LONG_WORDS = re.compile(
    r"context[ _](size|length|window)|too long|too many tokens|too large to process"
)


@dataclass(frozen=True)
class Failure:
    """An error response, whatever its shape."""

    status: int
    message: str
    labels: str  # The error's type, code and param.
    retry_after: float | None

    def mentions(self, *words: str) -> bool:
        return any(word in self.words for word in words)

    @property
    def words(self) -> str:
        return f"{self.labels} {self.message}".lower()


def parse_body(body: bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None


def find_failure(status: int, headers: Mapping[str, str], payload: Any) -> Failure | None:
    """The failure that a response reports. A 200 can report one too."""
    if isinstance(payload, list) and payload:
        payload = payload[0]
    payload = payload if isinstance(payload, dict) else {}
    error = payload.get("error")
    if status < 300 and not error:
        return None
    if not isinstance(error, dict):
        error = {"message": error or payload.get("message") or payload.get("detail")}
    if status < 300:
        code = error.get("code")
        status = code if isinstance(code, int) and 400 <= code < 600 else 500
    labels = " ".join(str(error.get(key) or "") for key in ("type", "code", "param", "status"))
    # Gemini gives its delay in the body.
    delay = re.search(r"'retryDelay': '([\d.]+)s'", str(error.get("details")))
    wait = _retry_after(headers) or _retry_after({"retry-after": delay[1] if delay else ""})
    return Failure(status, str(error.get("message") or "")[:2000], labels, wait)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    text = headers.get("retry-after", "")
    try:
        if milliseconds := headers.get("retry-after-ms"):
            seconds = float(milliseconds) / 1000
        elif re.fullmatch(r"[\d.]+", text):
            seconds = float(text)
        else:
            seconds = (parsedate_to_datetime(text) - datetime.now(UTC)).total_seconds()
    except (ValueError, TypeError):
        return None
    return min(seconds, MAX_WAIT_SECONDS) if seconds > 0 else None


def explain(failure: Failure, endpoint: Endpoint) -> ModelError:
    fault, meaning = _meaning(failure, endpoint)
    said = failure.message.replace(endpoint.api_key, MASK) if endpoint.api_key else failure.message
    said = shorten(mask(storable(said)), 200)
    # What a server says about a bad key often quotes a part of the key.
    quote = f": {said}" if said and failure.status != 401 else ""
    return ModelError(fault, f"{meaning} (HTTP {failure.status}{quote})", failure.retry_after)


def _meaning(failure: Failure, endpoint: Endpoint) -> tuple[Fault, str]:
    status, words = failure.status, failure.words
    if (
        _BILLING.search(failure.labels)
        or (status == 402 and failure.retry_after is None)
        or (status == 400 and _BILLING_WORDS.search(words))
    ):
        return Fault.NEEDS_OWNER, "The account's quota or credit is used up."
    if status in {402, 429}:
        return Fault.UNAVAILABLE, "The model server is rate-limiting requests."
    if status in {503, 529}:
        return Fault.UNAVAILABLE, "The model server is overloaded or still starting."
    if status in {400, 403} and _FILTER_WORDS.search(words):
        return Fault.REFUSED, "The provider's content filter refused this text."
    if status == 403 and not _KEY_WORDS.search(words):
        return Fault.NEEDS_OWNER, "The model server forbade the request. Check the key's rights."
    if status == 401 or (status in {400, 403} and _KEY_WORDS.search(words)):
        if endpoint.api_key:
            return Fault.NEEDS_OWNER, "The model server rejected the API key."
        return Fault.NEEDS_OWNER, "The model server wants an API key; none is set for its address."
    if status in {400, 404} and _MODEL_WORDS.search(words):
        return Fault.NEEDS_OWNER, f"The server has no model named “{endpoint.model}”."
    if status in {404, 405}:
        hint = "" if "/v1" in endpoint.base_url else " It may need /v1 at its end."
        return Fault.NEEDS_OWNER, f"There is no model API at {endpoint.base_url}.{hint}"
    if status < 400:
        return Fault.NEEDS_OWNER, "The address redirects elsewhere. Enter the final address."
    if status == 413 or _TOO_LONG_WORDS.search(words):
        return Fault.REJECTED, "The text does not fit the model. Lower SOUL_LLM_INPUT_CHARS."
    if status >= 500 or status in {408, 409}:
        return Fault.SERVER_ERROR, "The model server reported an error."
    return Fault.REJECTED, "The model server rejected the request."
