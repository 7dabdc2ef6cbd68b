"""Who is speaking, as the user declared it: "Ada - she/her, the human; Kit - the persona"."""

import re
from dataclasses import dataclass
from typing import Self

PERSONA_MARK = "(the persona)"
_OWN_LABELS = {"self", "assistant", "the persona"}


@dataclass(frozen=True)
class Speakers:
    declaration: str = ""
    human: str = ""
    persona: str = ""

    @classmethod
    def parse(cls, declaration: str) -> Self:
        humans, personas = [], []
        for entry in re.split(r"[;\n]", declaration):
            name, *rest = re.split(r"\s+[-–—]\s+|[:,(]", entry.strip(), maxsplit=1)
            about = "".join(rest).lower()
            if re.search(r"\b(human|user)\b", about):
                humans.append(name.strip())
            elif re.search(r"\b(persona|me|assistant|agent)\b", about):
                personas.append(name.strip())
        # With several people declared, an unnamed line could be anyone's.
        human = humans[0] if len(humans) == 1 else ""
        return cls(declaration.strip(), human, personas[0] if personas else "")

    def is_persona(self, role: str, name: str) -> bool:
        own = {*_OWN_LABELS, self.persona.lower()} - {""}
        return role == "assistant" or name.lower() in own or name.endswith(PERSONA_MARK)

    def label(self, role: str, name: str, person: str = "") -> str:
        if not self.is_persona(role, name):
            named = "" if name.lower() == "user" else name
            return named or self.human or (person if person not in {"", "me"} else "User")
        if self.persona:
            return f"{self.persona} {PERSONA_MARK}"
        return name or "Assistant"
