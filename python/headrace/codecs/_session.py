"""One call's use of a device: its stream, its memory, and the way of data in and out."""

from __future__ import annotations

import itertools
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from headrace import _core
from headrace._devices import DeviceChoice, NoGpuError, check_choice, open_device
from headrace._errors import native_errors
from headrace.codecs._device_bytes import DeviceBytes
from headrace.codecs._sources import DeviceSource, Source

_HOST_DEVICE = -1
_ALIGNMENT = 16


def lay_out(sizes: Iterable[int]) -> tuple[list[int], int]:
    """The aligned offsets of buffers that follow one another, and their end."""
    *offsets, end = itertools.accumulate((size + -size % _ALIGNMENT for size in sizes), initial=0)
    return offsets, end


class Session:
    def __init__(self, choice: DeviceChoice, *, keeps_results_on_gpu: bool = False) -> None:
        try:
            self.device = open_device(choice)
        except NoGpuError:
            self.device = open_device("host")
        on_host = self.device.architecture == 0
        self._ordinal = _HOST_DEVICE if on_host else choice if isinstance(choice, int) else 0
        self._keeps_results_on_gpu = keeps_results_on_gpu
        self.queue = _core.DeviceQueue(self._ordinal)
        self._allocations: dict[int, _core.Allocation] = {}

    def allocate(self, size: int) -> int:
        """An address that is valid until it is freed, or the session goes."""
        if size > self.device.total_bytes:
            raise _core.Error("out_of_memory", f"{size} bytes are more than the device has")
        allocation = self.queue.allocate(size)
        self._allocations[allocation.address] = allocation
        return allocation.address

    @property
    def addresses(self) -> Iterable[int]:
        return self._allocations.keys()

    def free(self, address: int) -> None:
        del self._allocations[address]

    def scratch(self, size: int) -> tuple[int, int]:
        return self.allocate(size), size

    def place(self, sources: Sequence[Source]) -> list[int]:
        """The device addresses of data, which is ready for work on this session's stream."""
        on_gpu = [source for source in sources if isinstance(source, DeviceSource)]
        for stream in {source.stream for source in on_gpu if source.stream is not None}:
            self.queue.wait_for_stream(stream)
        on_host = [source for source in sources if isinstance(source, memoryview)]
        offsets, end = lay_out(view.nbytes for view in on_host)
        start = self.allocate(end)
        self.queue.upload(start, on_host, offsets)
        uploaded = iter(offsets)
        return [
            source.address if isinstance(source, DeviceSource) else start + next(uploaded)
            for source in sources
        ]

    def put_numbers(self, numbers: Iterable[int]) -> int:
        """The address of an array of 64-bit numbers."""
        return self.place([memoryview(array("Q", numbers).tobytes())])[0]

    def get_numbers(self, address: int, count: int, typecode: str) -> list[int]:
        numbers = array(typecode)
        numbers.frombytes(self.queue.download(address, [0], [count * numbers.itemsize])[0])
        return numbers.tolist()

    def results(
        self, start: int, offsets: Sequence[int], sizes: Sequence[int]
    ) -> list[bytes] | list[DeviceBytes]:
        """Parts of one allocation, in the kind of memory that the data came from."""
        if not self._keeps_results_on_gpu:
            return self.queue.download(start, offsets, sizes)
        self.queue.synchronize()
        return [
            DeviceBytes(self._allocations[start], start + offset, size, self._ordinal)
            for offset, size in zip(offsets, sizes, strict=True)
        ]

    def trimmed_result(self, start: int, size: int) -> bytes | DeviceBytes:
        """The first bytes of an allocation, which do not keep the rest of it alive."""
        if self._keeps_results_on_gpu:
            exact = self.allocate(size)
            self.queue.copy(exact, start, size)
            start = exact
        return self.results(start, [0], [size])[0]

    def close(self) -> None:
        """Waits for queued work, which may read the user's data, and lets go of the device."""
        try:
            self.queue.synchronize()
        finally:
            self._allocations.clear()
            del self.queue


@contextmanager
def session_for(sources: Sequence[Source], choice: DeviceChoice) -> Iterator[Session]:
    """A session on the device that was chosen, or that holds the data."""
    check_choice(choice)
    on_gpu = [source for source in sources if isinstance(source, DeviceSource)]
    gpus = sorted({source.gpu for source in on_gpu if source.gpu is not None})
    if len(gpus) > 1:
        raise ValueError(f"the chunks of a batch must be on one GPU, and these are on {gpus}")
    if gpus and choice not in ("auto", gpus[0]):
        raise ValueError(f"the data is on GPU {gpus[0]}, but device is {choice!r}")
    with native_errors():
        session = Session(gpus[0] if gpus else choice, keeps_results_on_gpu=bool(on_gpu))
        try:
            yield session
        except _core.Error as error:
            if error.args[0] != "out_of_memory":
                raise
            raise MemoryError(f"{error.args[1]}; pass less data at a time") from None
        finally:
            session.close()
