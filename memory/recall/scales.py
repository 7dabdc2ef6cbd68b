"""Each embedding model has its own cosines: unrelated texts get 0.05 from one, 0.75 from another.

Closeness is the same for all. It is 0 for unrelated texts, and 1 for the same thing in other words.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from memory.recall.vectors import Floats

T = TypeVar("T", float, Floats)

_ALIKE = (
    ("I keep bees on the roof.", "There are hives on top of my house."),
    ("My sister works as a nurse.", "My sibling has a job at a hospital."),
    ("The build fails on the new server.", "Compiling is broken since we changed machines."),
    ("We are flying to Portugal in May.", "Our spring holiday will be in Lisbon."),
    ("I cannot eat nuts.", "I have an allergy to almonds and peanuts."),
    ("The rent went up again.", "My landlord now charges more for the flat."),
    ("I play the cello in an orchestra.", "I am a string player in a classical ensemble."),
    ("Our dog is afraid of thunder.", "Storms scare the puppy."),
)


@dataclass(frozen=True)
class Scale:
    unrelated: float = 0.05
    alike: float = 0.6

    def closeness(self, cosine: T) -> T:
        return (cosine - self.unrelated) / (self.alike - self.unrelated)


def measure(embed: Callable[[Sequence[str]], Floats]) -> Scale:
    vectors = embed([text for pair in _ALIKE for text in pair])
    cosines, is_pair = vectors[::2] @ vectors[1::2].T, np.eye(len(_ALIKE), dtype=np.bool_)
    scale = Scale(float(cosines[~is_pair].mean()), float(cosines[is_pair].mean()))
    return scale if scale.alike > scale.unrelated + 0.01 else Scale()
