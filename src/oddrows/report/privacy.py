"""Folders, addresses and secrets, taken out of the text on a page that will be sent on."""

import ast
import os
import re
import shlex
from collections.abc import Iterable
from pathlib import PureWindowsPath

HIDDEN = "***"

# These options name columns or rules, so a slash in their values is no path separator.
_ABOUT_THE_TABLE = {"by", "columns", "ignore", "label", "rule", "rules", "sheet", "target", "time"}
_SECRET = re.compile(
    r"cluster|credential|(^|[_-])key|passw|query|secret|storage|token", re.IGNORECASE
)
_ADDRESS = re.compile(r"\b[a-z][a-z0-9+]*://[^\s'\"]*[^\s'\".,;]", re.IGNORECASE)
_LOOKS_LIKE_PATH = re.compile(r"^[~.]*/|[/\\]\S*(\*|\.[a-z]+)$")
_KEYWORD_OR_STRING = re.compile(r"""(\w+)=|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")


class Privacy:
    """Rewrites a command, and any other text that cites the paths in it.

    Parameters
    ----------
    command
        A command line, or a Python call.
    paths
        Further files that were read.

    Attributes
    ----------
    command
        The command with each file's name alone, and no address or secret.

    Examples
    --------
    >>> privacy = Privacy("oddrows scan /home/ann/pay.csv --columns km/h --cluster tcp://db:8786")
    >>> privacy.command
    "oddrows scan pay.csv --columns km/h --cluster '***'"
    >>> privacy.text("Skipped /home/ann/empty.csv.")
    'Skipped empty.csv.'
    """

    def __init__(self, command: str, paths: Iterable[str | os.PathLike[str]] = ()) -> None:
        self._folders: set[str] = set()
        self._option = ""
        for path in paths:
            self._file_name(os.fspath(path))
        if command.startswith("oddrows."):
            self.command = _KEYWORD_OR_STRING.sub(self._python_token, command)
        else:
            self.command = shlex.join(map(self._shell_word, shlex.split(command)))

    def text(self, text: str) -> str:
        """A sentence without addresses, and without the folders of the paths that were given."""
        text = _ADDRESS.sub(lambda found: _name_in_address(found[0]), text)
        for folder in sorted(self._folders, key=len, reverse=True):
            text = re.sub(rf"(?<![\w/\\]){re.escape(folder)}", "", text)
        return text

    def _shell_word(self, word: str) -> str:
        if word.startswith("--"):
            option, equals, value = word.partition("=")
            self._option = option[2:]
            return option + equals + (self._shell_value(value) if equals else "")
        if word.startswith("-") and len(word) > 1 and word[1].isalpha():
            self._option = word[1]
            return word[:2] + self._value(word[2:])
        return self._shell_value(word)

    def _shell_value(self, value: str) -> str:
        shown = self._value(value)
        if _SECRET.search(self._option):  # it takes one value, so the next word may be the file
            self._option = ""
        return shown

    def _python_token(self, token: re.Match[str]) -> str:
        if token[1]:
            self._option = token[1]
            return token[0]
        return repr(self._value(ast.literal_eval(token[0])))

    def _value(self, value: str) -> str:
        # The file may follow any option. (Path.exists would raise an error for a long value.)
        is_file = bool(_LOOKS_LIKE_PATH.search(value)) or os.path.exists(value)  # noqa: PTH110
        if not value or (self._option in _ABOUT_THE_TABLE and not is_file):
            return _ADDRESS.sub(HIDDEN, value)
        if _SECRET.search(self._option) and value != "local":
            return HIDDEN
        name, equals, setting = value.partition("=")
        if equals and self._option == "set":
            return f"{name}={HIDDEN if _SECRET.search(name) else self._file_name(setting)}"
        return self._file_name(value)

    def _file_name(self, path: str) -> str:
        if _ADDRESS.match(path):
            return _name_in_address(path)
        name = PureWindowsPath(path).name or path  # which parts at either kind of slash
        if folder := path[: path.rfind(name)]:
            self._folders.add(folder)
        return name


def _name_in_address(address: str) -> str:
    """The file's name, without the host, the user and password before it, or the query after."""
    after_password = address.partition("://")[2].rpartition("@")[2]
    _, *parts = re.split(r"[?#]", after_password)[0].rstrip("/").split("/")
    return parts[-1] if parts else HIDDEN
