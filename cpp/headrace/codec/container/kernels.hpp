// The kernels around a codec's own, which turn its chunks into a container and back.
#pragma once

#include "headrace/codec/container/slice.hpp"
#include "headrace/device/kernel.hpp"

namespace headrace::codec::container {

struct Totals {
  u64 checksum;
  u64 finished_blocks;  // Of the last slice.
};

struct Packing {
  Header header;
  Slice slice;
  const u8* content;
  u8* container;
  // The codec writes each chunk of the slice to a slot of its own.
  u8* slots;
  u32 slot_bytes;
  Chunk* chunks;
  const u32* sizes;  // Null if every chunk is stored.
  Totals* totals;
  u64* receipt;  // Gets the container's size.
};

// One thread per chunk lists it for the codec. The first of all clears the totals.
extern const Kernel<Packing> list_slots_kernel;
// Appends a slice, once those before it are there. The last one completes the container.
extern const Kernel<Packing> pack_kernel;

struct Source {
  Header expected;  // The buffer's own header is not trusted.
  const u8* container;
  u64 bytes;  // Enough for the header and the index.
  // The body's checksum, in parts: one for each block of the first kernel that works on it.
  u64* sums;
  u32 sum_count;
};

// What of the body's checksum the unpacking of a slice adds up.
enum class Share : u8 {
  nothing,
  everything,
  not_the_codecs,  // The slice's index entries and stored chunks.
};

struct Unpacking {
  Source source;
  Slice slice;
  u8* content;
  // A chunk that is stored or misplaced is listed as empty, and its status from the codec ignored.
  Chunk* chunks;
  u32* verdicts;
  const Status* statuses;
  Share share;
  Status* status_so_far;
  u64* receipt;  // Gets the container's status.
};

// Lists a slice's chunks for the codec, and copies the stored ones.
extern const Kernel<Unpacking> unpack_kernel;
extern const Kernel<Source> add_up_body_kernel;
// One block sums up a slice's statuses. After the last it checks the header and checksum too.
extern const Kernel<Unpacking> conclude_kernel;

}  // namespace headrace::codec::container
