"""Fetches ranges of objects with obstore, each object's from one version.

No text from obstore, a server or a credential provider is passed on, since it may hold secrets.
"""

from __future__ import annotations

import asyncio
import hashlib
import os
import re
from typing import Any

import obstore
from obstore import exceptions
from obstore.store import HTTPStore, S3Store

from headrace._remote import providers
from headrace._remote.objects import Access, FetchError, RemoteObject, Version

MOST_REQUESTS = 32
# Most footers fit in this.
TAIL_BYTES = 64 << 10

# Other URLs get a store of their own, in which nothing encodes them again.
_PLAIN_URL = re.compile(r"(https?://[^/?#]+)((?:/[\w=~-][\w.=~-]*)+)", re.ASCII)
_STATUS = re.compile(r"status code: (\d{3})\b")
_CHANGED = FetchError("io", "it changed while it was being read")
_REFUSALS = (exceptions.PermissionDeniedError, exceptions.UnauthenticatedError)


class Client:
    """For one event loop. Its methods raise only FetchError."""

    def __init__(self) -> None:
        self._room = asyncio.Semaphore(MOST_REQUESTS)
        self._stores: dict[tuple[int, str], HTTPStore | S3Store] = {}

    async def open(self, target: RemoteObject, tail_bytes: int = TAIL_BYTES) -> tuple[Version, Any]:
        """Its version and its last bytes.

        Polars may reach what we cannot, so unless the object is missing or has changed, a failure
        here hands the query back.
        """
        if isinstance(target.pinned, FetchError):
            raise FetchError(*target.pinned.args)
        try:
            version, tail = await self._get(target, {"suffix": tail_bytes}, target.pinned)
        except FetchError as error:
            kind, reason = error.args
            if kind == "file_not_found" or error.args == _CHANGED.args:
                raise
            raise FetchError("unsupported", reason) from None
        if len(tail) != min(tail_bytes, version.size):
            raise FetchError("unsupported", "its server does not send the range that is asked for")
        if version.etag is None and version.modified == 0:
            reason = "its server gives neither ETag nor Last-Modified, so a change would not show"
            raise FetchError("unsupported", reason)
        return version, tail

    async def read(self, target: RemoteObject, version: Version, offset: int, size: int) -> Any:
        _, content = await self._get(target, (offset, offset + size), version)
        if len(content) != size:
            raise FetchError("io", "its server sent more or fewer bytes than were asked for")
        return content

    async def _get(
        self, target: RemoteObject, span: Any, expected: Version | None
    ) -> tuple[Version, Any]:
        options: Any = {"range": span}
        if expected is not None and expected.strong_etag is not None:
            options["if_match"] = expected.strong_etag
        try:
            async with self._room:
                result = await self._request(target, options)
                meta = result.meta
                modified = int(meta["last_modified"].timestamp())
                version = Version(meta["size"], meta["e_tag"], modified)
                # Not every server heeds If-Match.
                if expected is None or _is_same(version, expected):
                    return version, await result.bytes_async()
        except asyncio.CancelledError:
            raise
        except BaseException as error:  # A panic of the library is no Exception.
            raise _in_own_words(error) from None
        raise FetchError(*_CHANGED.args)

    async def _request(self, target: RemoteObject, options: Any) -> Any:
        try:
            return await obstore.get_async(*self._locate(target), options=options)
        except _REFUSALS:
            if target.access.provider is None:
                raise
        # Credentials can be withdrawn before they expire.
        providers.forget_credentials(target.access.provider)
        self._stores.clear()
        return await obstore.get_async(*self._locate(target), options=options)

    def _locate(self, target: RemoteObject) -> tuple[HTTPStore | S3Store, str]:
        base, key = target.url, ""
        if base.startswith("s3"):
            base, _, key = base.partition("://")[2].partition("/")
        elif plain := _PLAIN_URL.fullmatch(base):
            base, key = plain[1], plain[2][1:]
        place = id(target.access), base
        if place not in self._stores:
            self._stores[place] = _make_store(base, target.access)
        return self._stores[place], key


def identity(target: RemoteObject, version: Version) -> tuple[int, int]:
    """128 bits that stand for one version of one object, in the keys of caches in memory."""
    settings = {**os.environ, **target.access.config}
    places = sorted(
        item for item in settings.items() if re.search("endpoint|region", item[0], re.IGNORECASE)
    )
    digest = hashlib.blake2b(ascii((target.url, places, version)).encode(), digest_size=16).digest()
    return int.from_bytes(digest[:8]), int.from_bytes(digest[8:])


def _is_same(found: Version, expected: Version) -> bool:
    """Replicas may give the same bytes different times."""
    if expected.strong_etag is None:
        return found == expected
    return (found.size, found.etag) == (expected.size, expected.etag)


def _make_store(base: str, access: Access) -> HTTPStore | S3Store:
    options: dict[str, Any] = {
        "client_options": access.client_options,
        "retry_config": access.retry_config,
    }
    if "://" in base:
        return HTTPStore(base, **options)
    if (provider := access.provider) is not None and providers.gives_credentials(provider):

        async def provide() -> Any:  # A coroutine, so that it runs on our thread.
            return providers.credentials_from(provider)

        options["credential_provider"] = provide
    options["config"] = access.config
    return S3Store(base, **options)


def _in_own_words(error: BaseException) -> FetchError:
    if isinstance(error, FileNotFoundError):
        return FetchError("file_not_found", "there is no such object")
    if isinstance(error, exceptions.PreconditionError):
        return FetchError(*_CHANGED.args)
    if isinstance(error, _REFUSALS):
        return FetchError("permission_denied", "its server refuses access")
    if not isinstance(error, exceptions.BaseError):
        return FetchError("io", f"its client failed with {type(error).__name__}")
    text = str(error)
    if status := _STATUS.search(text):
        if status[1] == "416":
            return FetchError("io", "it is empty, or changed while it was being read")
        return FetchError("io", f"its server answered with status {status[1]}")
    if "NotPartial" in text or "RangeNotSupported" in text:
        return FetchError("io", "its server does not send ranges")
    if "TimedOut" in text or "Timeout," in text:
        return FetchError("io", "its server did not answer in time")
    if "ConnectError" in text:
        return FetchError("io", "its server cannot be reached")
    return FetchError("io", "the request failed")
