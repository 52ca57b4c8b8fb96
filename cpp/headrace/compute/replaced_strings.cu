#include "headrace/compute/replaced_strings.hpp"

#include "headrace/compute/generated/kept_string.hpp"
#include "headrace/compute/row/order.hpp"
#include "headrace/device/kernel.hpp"
#include "headrace/heap/raw_heap.hpp"

namespace headrace {
namespace {

// The sizes are 24, 32, 48, 64 and so on, so each divides a block.
constexpr u32 size_classes = 11;
HR_HOST_DEVICE constexpr u32 class_bytes(u32 type) {
  return (type % 2 == 1 ? 24 : 16) << (type / 2);
}
constexpr u32 block_bytes = 64 * class_bytes(1);
static_assert(class_bytes(size_classes) == generated::most_object_bytes);

HR_DEVICE heap::Kind kind_of_type(u32 type) { return {type, block_bytes / class_bytes(type)}; }

// Zero for a string that needs no object.
HR_DEVICE u32 type_for(const u64* view) {
  u32 type = generated::suits_an_object(view) ? 1 : 0;
  while (type != 0 && class_bytes(type) < static_cast<u32>(view[0])) ++type;
  return type;
}

// Where a kept string's text is, as its flag word says.
struct Home {
  u32 heap = 0;
  heap::Handle object = heap::null_handle;

  static HR_DEVICE Home in(u64 flag) {
    return {static_cast<u32>(flag) >> generated::kept_heap_shift,
            static_cast<heap::Handle>(flag >> generated::kept_handle_shift)};
  }

  HR_DEVICE void write_to(u64& flag) const {
    flag = (flag & generated::kept_state_mask) | (heap << generated::kept_heap_shift) |
           (u64{object} << generated::kept_handle_shift);
  }
};

struct Replacements {
  u64** entries;
  const heap::RawView* heaps;
  u32 heap_count;
  u64* missing_bytes;
};

// In both kernels a thread takes an entry. All objects are destroyed before any is created, or in a
// full heap every warp would race for each slot as it came free.
struct ReleaseStrings {
  using Args = Replacements;

  static HR_DEVICE void run(const Args& args, i64 index) {
    u64* kept = args.entries[index];
    const Home home = kept == nullptr ? Home{} : Home::in(kept[0]);
    if (home.object == heap::null_handle) return;
    const heap::RawView& heap = args.heaps[home.heap];
    if (heap.type_of(home.object) == type_for(kept + 1)) return;
    Home{}.write_to(kept[0]);
    heap.destroy(home.object, kind_of_type(heap.type_of(home.object)));
  }
};

struct StoreStrings {
  using Args = Replacements;

  static HR_DEVICE void run(const Args& args, i64 index) {
    u64* kept = args.entries[index];
    const u32 type = kept == nullptr ? 0 : type_for(kept + 1);
    if (type == 0) return;
    const heap::Kind kind = kind_of_type(type);
    Home home = Home::in(kept[0]);
    // The newest heap is the likeliest to have room.
    for (u32 heap = args.heap_count; home.object == heap::null_handle && heap-- > 0;) {
      home = {heap, args.heaps[heap].create(kind)};
    }
    if (home.object == heap::null_handle) {
      atomic_add(args.missing_bytes, u64{class_bytes(type)});
      return;
    }
    const row::Text text{reinterpret_cast<const u8*>(kept[2]), static_cast<u32>(kept[1])};
    u64* copy = args.heaps[home.heap].at<u64>(home.object, kind, {0, class_bytes(type)});
    for (u32 at = 0; at < text.size; at += sizeof(u64))
      copy[at / sizeof(u64)] = row::word_of(text, at);
    home.write_to(kept[0]);
    kept[2] = reinterpret_cast<u64>(copy);
    args.entries[index] = nullptr;
  }
};

}  // namespace

HR_MAP_KERNEL(release_strings, ReleaseStrings);
HR_MAP_KERNEL(store_strings, StoreStrings);

inline namespace on_gpu {
heap::RawView make_string_heap(Workspace& workspace, std::size_t bytes, Buffer& storage);
}
inline namespace on_host {
heap::RawView make_string_heap(Workspace& workspace, std::size_t bytes, Buffer& storage);
}

heap::RawView HR_TARGET::make_string_heap(Workspace& workspace, std::size_t bytes,
                                          Buffer& storage) {
  std::vector<heap::Layout> layouts(size_classes);
  for (u32 type = 1; type <= size_classes; ++type)
    layouts[type - 1].add(class_bytes(type), sizeof(u64));
  const heap::RawHeap made(layouts, bytes, workspace);
  storage = made.storage();
  return made.view();
}

#ifndef __CUDACC__

Buffer ReplacedStrings::store(Workspace& workspace, const Buffer& replaced) const {
  Buffer missing_bytes = workspace.allocate_zeroed(sizeof(u64));
  const auto count = static_cast<i64>(replaced.size() / sizeof(u64*));
  const Replacements args{replaced.as<u64*>(), device_views_.as<heap::RawView>(),
                          static_cast<u32>(heaps_.size()), missing_bytes.as<u64>()};
  launch(workspace.stream(), release_strings, heaps_.empty() ? 0 : count, args);
  launch(workspace.stream(), store_strings, count, args);
  return missing_bytes;
}

// A part of what is held, so that heaps stay few, and a little over, for partly filled blocks.
std::size_t ReplacedStrings::next_heap_bytes(u64 missing_bytes) const {
  constexpr std::size_t most_bytes = std::size_t{4} << 30;
  return std::min(std::max(missing_bytes + (missing_bytes / 16), bytes_ / 4) + (4 * block_bytes),
                  most_bytes);
}

std::size_t ReplacedStrings::growing_reservation(u64 missing_bytes) const {
  return reserved_size(next_heap_bytes(missing_bytes)) +
         reserved_size(views_.size() + sizeof(heap::RawView)) + storing_reservation;
}

void ReplacedStrings::grow(Workspace& workspace, u64 missing_bytes) {
  auto* make = on_host::make_string_heap;
#ifdef HEADRACE_WITH_CUDA
  if (!workspace.device().is_host()) make = on_gpu::make_string_heap;
#endif
  Buffer storage;
  const heap::RawView view = make(workspace, next_heap_bytes(missing_bytes), storage);
  heaps_.push_back(storage);
  bytes_ += reserved_size(storage.size());
  const auto view_bytes = std::as_bytes(std::span(&view, 1));
  views_.insert(views_.end(), view_bytes.begin(), view_bytes.end());
  device_views_ = workspace.upload_bytes(views_);
}

#endif

}  // namespace headrace
