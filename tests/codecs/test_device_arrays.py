import gc
from types import SimpleNamespace

import numpy as np
import pytest

import headrace as hr
from support.engines import DEVICE


@pytest.fixture
def cupy():
    if DEVICE == "host":
        pytest.skip("device arrays need a GPU")
    return pytest.importorskip("cupy")


def only_the_interface(array, **changes):
    interface = array.__cuda_array_interface__ | changes
    return SimpleNamespace(array=array, __cuda_array_interface__=interface)


@pytest.mark.parametrize("wrap", [lambda array: array, only_the_interface])
def test_device_data_stays_on_the_device(cupy, wrap):
    values = cupy.arange(1_000_000, dtype=cupy.int64).reshape(1000, 1000)
    packed = hr.codecs.compress(wrap(values), "cascaded")
    assert isinstance(packed, hr.codecs.DeviceBytes)
    assert len(packed) < values.nbytes / 10
    unpacked = hr.codecs.decompress(packed)
    by_dlpack, by_interface = cupy.from_dlpack(unpacked), cupy.asarray(unpacked)
    assert by_dlpack.data.ptr == by_interface.data.ptr
    del unpacked
    gc.collect()
    hr.codecs.compress(values, "ans")
    assert (by_dlpack.view(cupy.int64) == values.ravel()).all()
    assert hr.codecs.decompress(bytes(packed)) == values.get().tobytes()


@pytest.mark.parametrize("wrap", [lambda array: array, only_the_interface])
def test_work_that_is_still_queued_on_the_producers_stream_is_awaited(cupy, wrap):
    with cupy.cuda.Stream(non_blocking=True):
        values = cupy.zeros(50_000_000, dtype=cupy.int32)
        for _ in range(300):
            values += 1
        packed = hr.codecs.compress(wrap(values), "cascaded")
    assert (cupy.asarray(hr.codecs.decompress(packed)).view(cupy.int32) == 300).all()


def test_batches_at_any_alignment(cupy, table):
    whole = cupy.asarray(np.frombuffer(table, dtype=np.uint8))
    chunks = [whole[1:3000], whole[:0], table[:77], whole[3001:]]
    unpacked = hr.codecs.decompress_batch(hr.codecs.compress_batch(chunks, "zstd"), "zstd")
    assert list(map(bytes, unpacked)) == [table[1:3000], b"", table[:77], table[3001:]]
    shifted = cupy.asarray(np.frombuffer(b"x" + hr.codecs.compress(table), dtype=np.uint8))
    assert bytes(hr.codecs.decompress(shifted[1:])) == table


def test_pytorch_tensors(cupy):
    torch = pytest.importorskip("torch")
    values = torch.arange(5000, device="cuda").to(torch.bfloat16)
    unpacked = torch.from_dlpack(hr.codecs.decompress(hr.codecs.compress(values, "ans")))
    assert torch.equal(unpacked.view(torch.bfloat16), values)


def test_arrays_that_cannot_be_read_in_place_are_refused(cupy):
    values = cupy.zeros((4, 4))
    for strided in (values.T, values[:, ::2], only_the_interface(values.T)):
        with pytest.raises(ValueError, match="contiguous"):
            hr.codecs.compress(strided)
    with pytest.raises(ValueError, match="the data is on GPU 0, but device is 'host'"):
        hr.codecs.compress(values, device="host")


def test_an_interface_to_host_memory_is_refused():
    values = np.zeros(8)
    with pytest.raises(ValueError, match="not in a GPU's memory"):
        hr.codecs.compress(SimpleNamespace(__cuda_array_interface__=values.__array_interface__))
