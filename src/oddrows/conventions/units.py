"""Units that get mixed up, by the words in a column's name that suggest them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple


class Conversion(NamedTuple):
    """A value in the unit `wrong` is `factor` times that in the unit `right`, plus `offset`."""

    wrong: str
    right: str
    factor: float
    offset: float = 0.0

    def reverse(self) -> Conversion:
        return Conversion(self.right, self.wrong, 1 / self.factor, -self.offset / self.factor)


_LENGTH = (
    r"\w*height|length|width|depth|diam(eter)?|girth|waist|stature|altitude|elevation"
    r"|[cm]m|inch(es)?|ft|feet|met(re|er)s?"
)
_BY_WORD = {
    _LENGTH: [
        Conversion("centimetres", "inches", 2.54),
        Conversion("feet", "metres", 1 / 0.3048),
        Conversion("millimetres", "centimetres", 10.0),
        Conversion("inches", "feet", 12.0),
        Conversion("millimetres", "inches", 25.4),
        Conversion("centimetres", "feet", 30.48),
        Conversion("inches", "metres", 1 / 0.0254),
    ],
    r"\w*weight|mass|wt|kgs?|lbs?|pounds?": [
        Conversion("pounds", "kilograms", 1 / 0.45359237),
        Conversion("ounces", "pounds", 16.0),
        Conversion("grams", "ounces", 28.349523125),
        Conversion("grams", "pounds", 453.59237),
    ],
    r"dist(ance)?|speed|km|miles?|mileage|odometer|mph|kph": [
        Conversion("kilometres", "miles", 1.609344),
        Conversion("kilometres an hour", "metres a second", 3.6),
    ],
    r"duration|elapsed|(second|minute|hour|sec|min|hr)s?": [
        Conversion("minutes", "hours", 60.0),
        Conversion("seconds", "minutes", 60.0),
        Conversion("seconds", "hours", 3600.0),
    ],
    r"age|tenure|term": [Conversion("months", "years", 12.0)],
    r"salary|income|wage|rent": [Conversion("yearly amounts", "monthly amounts", 12.0)],
    r"temp|temperature|celsius|fahrenheit|deg[cf]": [
        Conversion("Fahrenheit", "Celsius", 1.8, 32.0),
        Conversion("kelvins", "Celsius", 1.0, 273.15),
    ],
}
# How a column's name states its unit. What is also a word or an initial counts only at the end.
_IN_A_NAME = {
    "millimetres": r"mm|millimet(re|er)s?",
    "centimetres": r"cm|centimet(re|er)s?",
    "metres": r"m$|met(re|er)s?",
    "inches": r"in$|inch(es)?",
    "feet": r"ft|feet",
    "grams": r"g$|grams?",
    "kilograms": r"kgs?|kilo(gram)?s?",
    "ounces": r"oz|ounces?",
    "pounds": r"lbs?|pounds?",
    "kilometres": r"km|kph|kmh|kilomet(re|er)s?",
    "kilometres an hour": r"km h|kph|kmh",
    "metres a second": r"m s$|mps",
    "miles": r"mi$|miles?|mph",
    "seconds": r"s$|sec(ond)?s?",
    "minutes": r"min$|mins|minutes?",
    "hours": r"h$|hrs?|hours?",
    "months": r"months?",
    "years": r"y(ea)?rs?",
    "monthly amounts": r"month(ly)?",
    "yearly amounts": r"year(ly)?|annual",
    "Celsius": r"c$|degc|celsius",
    "Fahrenheit": r"f$|degf|fahrenheit",
    "kelvins": r"k$|kelvins?",
}
#: A unit, as it is written after a number or under a column's name.
UNIT = re.compile(
    r"[(\[].*[)\]]|\D{0,6}[/%°$€£¥µ²³]\D{0,6}|[kmcdn]?[gmlsvawjn]|[km]?(pa|hz|wh|b)|gb|lbs?|oz|ft|"
    r"in|h|min|sec|(hour|day|week|month|year|yr|unit)s?|pcs|count|usd|eur|gbp|ppm|bar|psi|rpm|mph",
    re.IGNORECASE,
)

#: Every conversion, both ways.
CONVERSIONS = [way for named in _BY_WORD.values() for one in named for way in (one, one.reverse())]


def conversions_named(words: Sequence[str]) -> list[Conversion]:
    """The conversions, both ways, that the lower-case words of a column's name suggest.

    Almost any ratio is near that of some pair of units, so the values alone cannot tell.

    >>> [conversion.wrong for conversion in conversions_named(["loan", "term"])]
    ['months', 'years']
    """
    return [conversion for quantity in _quantities_named(words) for conversion in quantity]


def conversions_into(words: Sequence[str]) -> list[Conversion]:
    """Those of `conversions_named` whose right unit is the one that the name states, if it does.

    >>> [conversion.wrong for conversion in conversions_into(["weight", "kg"])]
    ['pounds']
    """
    found, name = [], " ".join(words)
    for named in _quantities_named(words):
        stated = [each for each in named if re.search(rf"\b({_IN_A_NAME[each.right]})\b", name)]
        found += stated or named
    return found


def _quantities_named(words: Sequence[str]) -> list[list[Conversion]]:
    return [
        [*conversions, *(conversion.reverse() for conversion in conversions)]
        for pattern, conversions in _BY_WORD.items()
        if any(re.fullmatch(pattern, word) for word in words)
    ]
