"""Keeping the passwords and tokens in URLs out of messages."""

import re
from urllib.parse import unquote

# A password may hold any character, so it runs to the last @. Digits after a colon are a port.
_PASSWORD = re.compile(r"(\w:/+[^\s/:]*:)(\S*|(?!\d+\b)[^@\n]*)(?=@)")
_SECRET_PARAMETER = re.compile(
    r"(?i)([?&;][\w.-]*(?:pass|pwd|secret|token|sig|key|credential|odbc_connect)[\w.-]*=)([^&\s]+)"
)
# A shorter piece of a password would also match ordinary words.
_SHORTEST_PIECE = 3


def redacted(text: object, url: object = "") -> str:
    """`text` with *** for the passwords and tokens of its URLs, and for those of `url` anywhere.

    >>> redacted("postgresql://ann:s3cret@db/shop?sslpassword=x1")
    'postgresql://ann:***@db/shop?sslpassword=***'
    """
    text, url = str(text), str(url)
    if ":/" in text:
        text = _SECRET_PARAMETER.sub(r"\1***", _PASSWORD.sub(r"\1***", text))
    # A library that splits a URL in the wrong place quotes pieces of its password.
    secrets = [found[2] for p in (_PASSWORD, _SECRET_PARAMETER) for found in p.finditer(url)]
    pieces = {p for s in secrets for p in (s, unquote(s), *re.split("[@/:#?]", s)) if ":/" in url}
    for piece in sorted(pieces, key=len, reverse=True):
        text = text.replace(piece, "***") if len(piece) >= _SHORTEST_PIECE else text
    return text
