#include "headrace/compute/slot_kernels.hpp"

#include "headrace/compute/marked_rows.hpp"
#include "headrace/device/kernel.hpp"

namespace headrace {
namespace {

// A thread looks at a batch of slots.
struct MarkGroups {
  struct Args {
    RowMarks marks;
    const u64* words;
    u64 slot_words;
  };

  static HR_DEVICE void run(const Args& args, i64 thread) {
    args.marks.mark(thread, [&](RowBatch batch) {
      u32 occupied = 0;
      HR_UNROLL
      for (u32 i = 0; i < RowBatch::size; ++i) {
        const u64 head = batch.has(i) ? args.words[batch.row(i) * args.slot_words] : 0;
        occupied |= u32{head != generated::empty_slot} << i;
      }
      return occupied;
    });
  }
};

// A block copies one string of each of its groups at a time. A thread finds its group's string, and
// then the threads take the words of all those in turn, so that their stores are coalesced.
struct OwnKeys {
  struct Args {
    BorrowedKeys keys;
    u64* heap;
  };
  static constexpr u32 threads = 128;
  struct Shared {
    u64 sums[threads / warp_lanes];
    row::Text texts[threads];
    u64 starts[threads];
    u64* copies;
  };

  static HR_DEVICE void run(const Args& args, Shared& shared) {
    const BorrowedKeys& keys = args.keys;
    const u32 group = (block_index() * threads) + thread_index();
    u64* slot = nullptr;
    if (group < keys.groups) {
      slot = keys.slots.words + (u64{keys.slots.borrowers[group]} * keys.slot_words);
      slot[keys.borrower_word] = 0;
    }
    for (u32 i = 0; i < keys.strings; ++i) {
      u64* view = slot == nullptr ? nullptr : slot + 1 + (2 * i);
      copy(args, shared, view != nullptr && generated::is_long_string(view) ? view : nullptr);
    }
  }

  static HR_DEVICE void copy(const Args& args, Shared& shared, u64* view) {
    const row::Text text = view == nullptr ? row::Text{} : generated::long_string(view);
    const BlockSum<u64> words =
        block_exclusive_sum(divide_up<u64>(text.size, sizeof(u64)), shared.sums);
    if (words.total == 0) return;
    shared.texts[thread_index()] = text;
    shared.starts[thread_index()] = words.before;
    if (thread_index() == 0) {
      u64* unused = &args.keys.slots.status->borrowed_words;
      shared.copies = args.heap + (atomic_add(unused, -words.total) - words.total);
    }
    sync_block();
    if (view != nullptr) view[1] = reinterpret_cast<u64>(shared.copies + words.before);
    for (u64 word = thread_index(); word < words.total; word += threads) {
      u32 owner = 0;
      for (u32 step = threads / 2; step > 0; step /= 2) {
        if (shared.starts[owner + step] <= word) owner += step;
      }
      shared.copies[word] =
          row::word_of(shared.texts[owner], (word - shared.starts[owner]) * sizeof(u64));
    }
  }
};

}  // namespace

HR_MAP_KERNEL(mark_groups, MarkGroups);
HR_BLOCK_KERNEL(copy_key_strings, OwnKeys);

#ifndef __CUDACC__

namespace {

i64 slots_in(const SlotArray& array, u32 slot_words) {
  return static_cast<i64>(array.words.size() / sizeof(u64) / slot_words);
}

}  // namespace

Buffer list_groups(Workspace& workspace, const SlotArray& array, u32 slot_words) {
  const auto groups = static_cast<i64>(array.groups);
  if (groups == slots_in(array, slot_words)) return {};
  const MarkedRows marked(workspace, slots_in(array, slot_words));
  launch(workspace.stream(), mark_groups, marked.threads(),
         {marked.marks(), array.words.as<u64>(), slot_words});
  return marked.list(workspace, {Buffer{}}, false, groups).front();
}

std::size_t listing_reservation(const SlotArray& array, u32 slot_words) {
  return MarkedRows::reservation(slots_in(array, slot_words)) +
         reserved_size(array.groups * sizeof(u32));
}

void own_keys(Stream& stream, const BorrowedKeys& keys, const Buffer& heap) {
  launch(stream, copy_key_strings, divide_up(keys.groups, OwnKeys::threads),
         {keys, heap.as<u64>()});
}

#endif

}  // namespace headrace
