"""Rebuilds the credential provider that Polars' plan describes."""

from __future__ import annotations

import datetime as dt
import json
import pickle
from functools import lru_cache
from typing import Any

from polars.io.cloud.credential_provider import _builder

# Before a pickle, Polars writes which pickler made it, and two bytes of Python's version.
_PICKLE_START = 3


@lru_cache(maxsize=8)
def build_provider(description: str) -> Any:
    """None if Polars would have none either. Later queries share it, and so what it has cached."""
    ((kind, content),) = json.loads(description).items()
    if kind == "AutoInit":
        # Only the versions of Polars that describe it in this way have this function.
        return vars(_builder)["_build_auto_init_credential_provider"](json.dumps(content), False)
    if kind == "Python":
        return build_provider(json.dumps(content))
    made = pickle.loads(bytes(content[_PICKLE_START:]))
    return made.build_credential_provider() if kind == "Builder" else made


def options_of(description: str) -> dict[str, str]:
    """The region and endpoint of a provider's AWS profile."""
    return dict(getattr(build_provider(description), "_storage_update_options", dict)())


def gives_credentials(description: str) -> bool:
    provider = build_provider(description)
    return provider is not None and getattr(provider, "_can_use_as_provider", lambda: True)()


def credentials_from(description: str) -> dict[str, Any]:
    """In obstore's terms."""
    keys, expiry = build_provider(description)()
    never = expiry is None or expiry >= 2**33
    return {
        "access_key_id": keys["aws_access_key_id"],
        "secret_access_key": keys["aws_secret_access_key"],
        "token": keys.get("aws_session_token"),
        "expires_at": None if never else dt.datetime.fromtimestamp(expiry, dt.UTC),
    }


def forget_credentials(description: str) -> None:
    getattr(build_provider(description), "clear_cached_credentials", lambda: None)()
