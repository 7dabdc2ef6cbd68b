from django import forms

from soulsite.core.options import Amount, Option, Snapshot, Switch, number
from soulsite.llm.endpoint import Endpoint, distilling_endpoint

REDISTIL_LIMIT = Option(
    key="SOUL_REDISTIL_LIMIT",
    section="redistil",
    label="Memories per press",
    help="The most memories that one press sends to the model. It is never above 20,000.",
    default=5000,
    field=number(1, 20_000),
    ceiling=20_000,
)
PRICE_READ, PRICE_WRITTEN = (
    Option(
        key=f"SOUL_LLM_PRICE_{key}",
        section="redistil",
        label=f"Dollars for a million tokens {done}",
        help="For the estimate. With both at 0, a known provider's list price is used.",
        default=0.0,
        field=Amount(min_value=0, max_value=10_000),
        per_agent=True,
    )
    for key, done in (("INPUT", "read"), ("OUTPUT", "written"))
)
REDISTIL_TIMEOUT = Option(
    key="SOUL_REDISTIL_TIMEOUT_SEC",
    section="redistil",
    label="Seconds for one memory",
    help="Retries included. A memory that takes longer is left as it is. 0 means no limit.",
    default=300,
    field=number(0, 86_400),
)
REDISTIL_CONCURRENCY = Option(
    key="SOUL_REDISTIL_CONCURRENCY",
    section="redistil",
    label="Calls at once",
    help="Over all workers, for re-distilling and for compiling each. "
    "Most servers on your own machine do best with 1.",
    default=4,
    field=number(1, 32),
)
LLM_ENABLED = Option(
    key="SOUL_MEMCELL_LLM_ENABLED",
    section="memory",
    label="Distil with the model",
    help="When off, the built-in rules write memories and no conversation goes to the model.",
    default=True,
    field=Switch(),
    per_agent=True,
)
ROLEPLAY_IS_MEMORY = Option(
    key="SOUL_ROLEPLAY_IS_MEMORY",
    section="memory",
    label="Roleplay is memory",
    help="For a companion: keep in-character and explicit exchanges, labelled as story.",
    default=False,
    field=Switch(),
    per_agent=True,
)
SPEAKER_IDENTITIES = Option(
    key="SOUL_SPEAKER_IDENTITIES",
    section="memory",
    label="Who is who",
    help="Such as: Ada - she/her, the human; Kit - they/them, the persona, me",
    default="",
    field=forms.CharField(required=False, max_length=1000),
    per_agent=True,
)
PLUGIN_ENABLED = Option(
    key="PLUGIN_ENABLED__soul_plugin",
    section="memory",
    label="Remember and recall",
    help="When off, no conversation is compiled, and prompts hold only the soul and the brain. "
    "Nothing stored is lost.",
    default=True,
    field=Switch(),
    per_agent=True,
)
COMPILE_IDLE = Option(
    key="SOUL_COMPILE_IDLE_SECONDS",
    section="memory",
    label="Seconds of quiet before a chat is compiled",
    help="Its messages can be recalled as chat history from the moment they arrive.",
    default=300,
    field=number(0, 86_400),
    per_agent=True,
)
CURATOR_KEEP = Option(
    key="SOUL_CURATOR_KEEP",
    section="memory",
    label="Memories that the curator always leaves",
    help="It archives nothing until there are more. 0 means that salience alone decides.",
    default=5000,
    field=number(0, 100_000_000),
    per_agent=True,
)
CURATOR_MIN_AGE = Option(
    key="SOUL_CURATOR_MIN_AGE_HOURS",
    section="memory",
    label="Hours for which the curator spares a new memory",
    help="Counted from when it was stored. 0 means none.",
    default=168,
    field=number(0, 1_000_000),
    per_agent=True,
)
SCHEDULER_INTERVAL = Option(
    key="SOUL_SCHEDULER_INTERVAL_SECONDS",
    section="general",
    is_rarely_needed=True,
    label="Seconds between looks for work that is due",
    help="Such as a chat that has gone quiet, or a new day.",
    default=60,
    field=number(1, 86_400),
)
NOTES_LIMIT = Option(
    key="SOUL_TEMPORAL_INJECT_LIMIT",
    section="recall",
    label="Situational notes in a prompt",
    help="The most that one prompt gets.",
    default=8,
    field=number(0, 100),
    per_agent=True,
)
RECALL_LIMIT = Option(
    key="SOUL_RECALL_LIMIT",
    section="recall",
    label="Memories in a prompt",
    help="The most that one prompt gets.",
    default=5,
    field=number(1, 40),
    per_agent=True,
)
RECALL_TOKENS = Option(
    key="SOUL_RECALL_TOKENS",
    section="recall",
    label="Tokens for them",
    help="A memory that does not fit in what is left is held back.",
    default=1000,
    field=number(100, 20_000),
    per_agent=True,
)
RECALL_COOLDOWN = Option(
    key="SOUL_RECALL_COOLDOWN_SEC",
    section="recall",
    label="Seconds that a shown memory steps aside",
    help="In the same chat, and only for other relevant memories. 0 means never.",
    default=900,
    field=number(0, 604_800),
    per_agent=True,
)
SEMANTIC_PERCENT = Option(
    key="SOUL_RECALL_SEMANTIC_PERCENT",
    section="recall",
    label="Weight of meaning, in per cent",
    help="The rest goes to matching words.",
    default=58,
    field=number(0, 100),
    per_agent=True,
)
RECEIPT_DAYS = Option(
    key="SOUL_RECEIPT_DAYS",
    section="general",
    label="Days to keep receipts",
    help="A receipt holds the exact text of one prompt.",
    default=30,
    field=number(1, 3650),
)


def active_endpoint(chosen: Snapshot) -> Endpoint | None:
    """The model that distils for an agent. None means the built-in engine."""
    return distilling_endpoint(chosen) if chosen[LLM_ENABLED] else None
