"""Where files wait until they are whole, and how they then take their places."""

from __future__ import annotations

import errno
import io
import os
import secrets
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any

from headrace._sinks.sink import Sink

_PREFIX = ".headrace-"
_OPEN_DESCRIPTORS = ("/proc/", "/dev/fd/", "/dev/stdout", "/dev/stderr")
_COPY_BYTES = 1 << 20

Folder = str | os.PathLike[str] | None


def is_replaceable(sink: Sink) -> bool:
    """Pipes, devices, object stores and open files are written to as they are."""
    path = sink.path
    if not path or os.path.abspath(path).startswith(_OPEN_DESCRIPTORS):
        return False
    if sink.partitioning:
        return os.path.isdir(path) or not os.path.exists(path)
    return os.path.isfile(path) or not (os.path.exists(path) or path.endswith("/"))


@contextmanager
def errors_naming(target: str) -> Iterator[None]:
    """So that an error tells of the user's path, and not of a hidden one."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, target) from None


class Stage(ExitStack):
    """A folder, or a file without a name, which not even a killed process leaves behind."""

    path: str
    descriptor: int | None = None  # Unless it is a folder.

    def __init__(self, sink: Sink, spare_folder: Folder, *, needs_folder: bool) -> None:
        super().__init__()
        self._syncs = sink.syncs
        with errors_naming(sink.path or "a temporary file"):
            if sink.path is None:
                self._open(spare_folder, needs_folder)
            elif sink.partitioning:
                self._open(_folder_near(os.path.realpath(sink.path)), needs_folder=True)
            else:
                self._open_beside(sink, os.path.realpath(sink.path), spare_folder, needs_folder)

    def alias(self) -> str:
        """A link to the folder, for a writer that may outlive its failure and make folders anew."""
        try:
            holder = tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True)
            link = os.path.join(self.enter_context(holder), "files")
            os.symlink(self.path, link)
        except OSError:
            return self.path
        return link

    def put(self, staged: str, target: str | IO[Any]) -> None:
        if not isinstance(target, str):
            _copy_into(staged, target, self._syncs)
            return
        with errors_naming(target):
            path = os.path.realpath(target)
            with suppress(FileNotFoundError):
                _inherit_access(staged, path)
            if self._syncs:
                _sync(staged)
            if not self._replace(staged, path):
                with open(path, "wb") as file:
                    _copy_into(staged, file, self._syncs)
            elif self._syncs:
                with suppress(OSError):  # Not every folder can be read, or synchronised.
                    _sync(os.path.dirname(path))

    def _open_beside(self, sink: Sink, path: str, spare: Folder, needs_folder: bool) -> None:
        if sink.keywords["mkdir"]:
            os.makedirs(os.path.dirname(path), exist_ok=True)
        check_writable(path)
        try:
            self._open(os.path.dirname(path), needs_folder)
        except OSError as error:
            if not _is_refusal(error) or not os.path.exists(path):
                raise
            self._open(spare, needs_folder)

    def _open(self, folder: Folder, needs_folder: bool) -> None:
        folder = os.path.abspath(tempfile.gettempdir() if folder is None else folder)
        if not needs_folder and os.path.isdir("/proc/self/fd"):
            with suppress(OSError):  # Not every file system has such files.
                self.descriptor = os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666)
                self.callback(os.close, self.descriptor)
                self.path = f"/proc/self/fd/{self.descriptor}"
                return
        self.path = tempfile.mkdtemp(prefix=_PREFIX, dir=folder)
        self.callback(shutil.rmtree, self.path, ignore_errors=True)

    def _replace(self, staged: str, path: str) -> bool:
        """False if the file can only be written in place: it is mounted, or its folder is shut."""
        beside = os.path.join(os.path.dirname(path), _PREFIX + secrets.token_hex(8))
        try:
            try:
                if self.descriptor is None:
                    os.replace(staged, path)
                    return True
                # Python follows the link only with a descriptor, which the path overrides.
                os.link(staged, beside, src_dir_fd=self.descriptor)
            except OSError:
                shutil.copy(staged, beside)
                if self._syncs:
                    _sync(beside)
            os.replace(beside, path)
        except OSError as error:
            if _is_refusal(error) and os.path.isfile(path):
                return False
            raise
        finally:
            with suppress(OSError):
                os.unlink(beside)
        return True


def bytes_behind(target: Any) -> Any:
    """Polars writes bytes even to a file that was opened for text, if that is in UTF-8."""
    is_text = type(target) is io.TextIOWrapper and target.encoding.lower() == "utf-8"
    return target.buffer if is_text and type(target.buffer) is not io.BytesIO else target


def check_writable(path: str) -> None:
    """Renaming would replace even a file that may not be written."""
    with suppress(FileNotFoundError):
        os.close(os.open(path, os.O_WRONLY | os.O_NONBLOCK))


def _is_refusal(error: OSError) -> bool:
    return error.errno in (errno.EACCES, errno.EPERM, errno.EBUSY, errno.EROFS)


def _folder_near(base: str) -> str:
    """If it can be, outside the partitions' folder, where scans would meet what a kill leaves."""
    outer = os.path.dirname(base)
    while not os.path.exists(outer):
        outer = os.path.dirname(outer)
    if not os.path.exists(base):
        return outer
    is_alike = os.stat(outer).st_dev == os.stat(base).st_dev
    # New files take their group from a folder that asks for it.
    has_own_group = os.stat(base).st_mode & stat.S_ISGID
    return outer if is_alike and not has_own_group and os.access(outer, os.W_OK) else base


def _inherit_access(staged: str, path: str) -> None:
    old = os.stat(path)
    for owner in (old.st_uid, -1):
        with suppress(OSError):
            os.chown(staged, owner, old.st_gid)
            break
    with suppress(OSError):
        os.chmod(staged, old.st_mode & 0o777)


def _sync(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _copy_into(staged: str, target: IO[Any], syncs: bool) -> None:
    if bytes_behind(target) is not target:
        target.flush()
        target = bytes_behind(target)
    as_text: dict[str, Any] = {"mode": "r", "encoding": "utf-8", "newline": ""}
    with open(staged, **(as_text if isinstance(target, io.TextIOBase) else {"mode": "rb"})) as file:
        shutil.copyfileobj(file, target, _COPY_BYTES)
    if hasattr(target, "flush"):
        target.flush()
    if syncs and isinstance(target, io.BufferedWriter | io.BufferedRandom):
        os.fsync(target.fileno())
