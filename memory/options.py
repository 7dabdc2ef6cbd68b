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
PLUGIN_ENABLED = Option(
    key="PLUGIN_ENABLED__soul_plugin",
    section="memory",
    label="Put memories in the prompt",
    help="When off, prompts hold only the soul and the brain. Nothing stored is lost.",
    default=True,
    field=Switch(),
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
