"""The default detector for a table without a label."""

from __future__ import annotations

from dataclasses import dataclass

from oddrows.detectors.rarity import RarityDetector


@dataclass(eq=False, repr=False, kw_only=True)
class AutoDetector(RarityDetector):
    """The default without a label. It takes only the parameters that every detector has."""
