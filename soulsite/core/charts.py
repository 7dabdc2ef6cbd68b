"""Bar charts, laid out for `core/_bars.html`."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Bar:
    label: str
    value: int
    url: str = ""
    is_current: bool = False


@dataclass(frozen=True)
class Chart:
    title: str
    bars: list[Bar]

    @property
    def top(self) -> int:
        return max((bar.value for bar in self.bars), default=0)

    def placed(self) -> Iterable[tuple[Bar, dict[str, str]]]:
        """Each bar with its place in per cent. Even the smallest that is not zero can be seen."""
        step, top = 100 / max(len(self.bars), 12), self.top or 1
        for place, bar in enumerate(self.bars):
            height = max(bar.value / top * 100, 2) if bar.value else 0
            box = {
                "x": (place + 0.1) * step,
                "width": step * 0.8,
                "y": 100 - height,
                "height": height,
            }
            yield bar, {name: f"{value:.2f}%" for name, value in box.items()}
