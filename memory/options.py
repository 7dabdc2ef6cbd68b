from django import forms

from soulsite.core.options import Option, Switch, number

REDISTIL_LIMIT = Option(
    key="SOUL_REDISTIL_LIMIT",
    section="redistil",
    label="Cells per press",
    help="The most cells that one press sends to the model.",
    default=5000,
    field=number(1, 20_000),
)
REDISTIL_TIMEOUT = Option(
    key="SOUL_REDISTIL_TIMEOUT_SEC",
    section="redistil",
    label="Seconds for one cell",
    help="Retries included. A cell that takes longer is left as it is. 0 means no limit.",
    default=300,
    field=number(0, 86_400),
)
REDISTIL_CONCURRENCY = Option(
    key="SOUL_REDISTIL_CONCURRENCY",
    section="redistil",
    label="Calls at once",
    help="Over all workers. Most servers on your own machine do best with 1.",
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
