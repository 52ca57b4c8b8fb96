"""What is known of a remote object. It can be pickled for a rank, and never shows a secret."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, repr=False)
class Access:
    """How the objects of one scan are reached, in obstore's terms."""

    config: dict[str, str]
    client_options: dict[str, Any]
    retry_config: dict[str, Any]
    provider: str | None  # The JSON in which Polars' plan has its credential provider.


@dataclass(frozen=True)
class Version:
    size: int
    etag: str | None
    modified: int  # In seconds since 1970, or 0 if the server does not say.

    @property
    def strong_etag(self) -> str | None:
        """A weak one may stay the same for other bytes."""
        return None if self.etag is None or self.etag.startswith("W/") else self.etag


class FetchError(Exception):
    """Its arguments are the kind of a native error, and a reason in our own words."""


@dataclass(frozen=True)
class RemoteObject:
    url: str = field(repr=False)
    access: Access = field(repr=False)
    # What all ranks are to find. Otherwise a query takes the version that it first sees.
    pinned: Version | FetchError | None = None
