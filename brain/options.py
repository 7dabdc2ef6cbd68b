from soulsite.core.options import Option, Switch

GUARD = Option(
    key="SOUL_GUARD",
    section="soul",
    label="Guard the identity files",
    help="An outside edit to the soul, IDENTITY.md or AGENTS.md is put back at once, and becomes "
    "a proposal. So does any such edit that is waiting in Review now.",
    default=False,
    field=Switch(),
    per_agent=True,
)
EVOLVE_FROM_IMPORTS = Option(
    key="SOUL_EVOLVE_FROM_IMPORTS",
    section="soul",
    label="Learn from imported chats",
    help="Count what was learnt in imported chats, which were held with another assistant.",
    default=False,
    field=Switch(),
    per_agent=True,
)
