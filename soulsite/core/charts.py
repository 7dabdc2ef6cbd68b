"""Bar charts, laid out for `core/_bars.html`."""

from collections.abc import Iterable
from dataclasses import dataclass

MAX_WIDTH = 12


@dataclass(frozen=True)
class Bar:
    label: str
    value: int
    url: str = ""
    is_current: bool = False
    below: int = 0  # A second figure, drawn downwards.


@dataclass(frozen=True)
class Chart:
    title: str
    bars: list[Bar]

    @property
    def top(self) -> int:
        return max((bar.value for bar in self.bars), default=0)

    @property
    def bottom(self) -> int:
        return max((bar.below for bar in self.bars), default=0)

    def placed(self) -> Iterable[tuple[Bar, dict[str, str]]]:
        """Each bar with its place in per cent. Even the smallest that is not zero can be seen."""
        step, scale = 100 / max(len(self.bars), 1), 100 / (self.top + self.bottom or 1)
        for place, bar in enumerate(self.bars):
            up, down = (max(value * scale, 2) if value else 0 for value in (bar.value, bar.below))
            width, base = min(step * 0.8, MAX_WIDTH), self.top * scale
            box = {"x": (place + 0.5) * step - width / 2, "width": width, "y": base - up}
            box |= {"height": up, "base": base, "depth": down}
            yield bar, {name: f"{value:.2f}%" for name, value in box.items()}
