"""Takes credentials out of URLs, and out of messages that quote URLs or a server's reply."""

from __future__ import annotations

import re

from polars.exceptions import PolarsError

_USER = re.compile(r"(?<=://)[^/\s]*@")
_WEB = re.compile(r"https?://")
_QUERY = re.compile(r"\?\S+")
# S3's refusals repeat the key's id, the session's token and the signature.
_REPLY_DETAIL = re.compile(r"<(?!Code>|Message>)([\w-]+)>[^<]*</\1>")


def public_url(url: str) -> str:
    """In S3, `?` and `#` are part of a key."""
    url = re.sub(r"(?<=://)[^/]*@", "", url, count=1)
    return re.split(r"[?#]", url, maxsplit=1)[0] if _WEB.match(url) else url


def redacted(message: str) -> str:
    if "://" not in message:
        return message
    message = _USER.sub("", message)
    if "<Error>" in message:
        message = _REPLY_DETAIL.sub("", message)
    return _QUERY.sub("", message) if _WEB.search(message) else message


def redact(error: object) -> None:
    """For Polars' own errors, which pass through an engine when it lists files or falls back."""
    if isinstance(error, PolarsError | OSError):
        error.args = tuple(redacted(x) if isinstance(x, str) else x for x in error.args)
