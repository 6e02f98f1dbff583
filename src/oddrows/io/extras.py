"""The libraries that only some tables need."""

from importlib import import_module
from typing import Any

from oddrows.errors import InputError


def missing_extra(needed_for: str, extra: str) -> InputError:
    return InputError(f'{needed_for} needs another package: pip install "oddrows[{extra}]"')


def optional_module(name: str, needed_for: str, extra: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise missing_extra(needed_for, extra) from None
