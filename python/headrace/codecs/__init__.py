"""Compression on the GPU.

Every function takes bytes-like objects, and device arrays through DLPack or the CUDA array
interface. Host data gives `bytes`; device data is not copied, and gives a `DeviceBytes`.
"""

from headrace.codecs._batches import compress_batch, decompress_batch
from headrace.codecs._containers import compress, decompress
from headrace.codecs._device_bytes import DeviceBytes
from headrace.codecs._formats import CorruptDataError

__all__ = [
    "CorruptDataError",
    "DeviceBytes",
    "compress",
    "compress_batch",
    "decompress",
    "decompress_batch",
]
