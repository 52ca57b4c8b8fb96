// Every type's fields in device memory, for kernels that move objects whose classes they do not
// know.
#pragma once

#include "headrace/heap/core/raw_view.hpp"

namespace headrace::heap::detail {

struct FieldTable {
  const Field* fields;
  // Type t's fields are from bounds[2t - 2] on, then its references, up to bounds[2t].
  const u32* bounds;

  HR_DEVICE void copy(const RawView& heap, Handle to, Handle from, Kind kind) const {
    for (u32 i = bounds[(2 * kind.type) - 2]; i < bounds[(2 * kind.type) - 1]; ++i) {
      const Field field = fields[i];
      u8* target = heap.at<u8>(to, kind, field);
      const u8* source = heap.at<u8>(from, kind, field);
      if ((field.offset | field.size) % sizeof(u32) == 0) {
        copy_as<u32>(target, source, field.size);
      } else {
        copy_as<u8>(target, source, field.size);
      }
    }
  }

  // Replaces each reference in the object in this slot, if there is one, with `forward` of it.
  template <class Forward>
  HR_DEVICE void rewrite(const RawView& heap, u32 block, u32 slot, Forward forward) const {
    const Kind kind = Kind::of(heap.blocks.tags[block]);
    if ((heap.blocks.slots[block] & kind.all_slots() & bit(slot)) == 0) return;
    for (u32 i = bounds[(2 * kind.type) - 1]; i < bounds[2 * kind.type]; ++i) {
      Handle& reference = *heap.at<Handle>(heap.handle(kind.type, block, slot), kind, fields[i]);
      reference = forward(reference);
    }
  }

 private:
  template <class Unit>
  static HR_DEVICE void copy_as(u8* target, const u8* source, u32 bytes) {
    for (u32 i = 0; i < bytes / sizeof(Unit); ++i) {
      reinterpret_cast<Unit*>(target)[i] = reinterpret_cast<const Unit*>(source)[i];
    }
  }
};

// `Moves::forward` gives an object's new handle.
template <class Moves>
struct ForwardRoots {
  Moves moves;
  Handle* roots;

  HR_DEVICE void operator()(i64 index) const { roots[index] = moves.forward(roots[index]); }
};

}  // namespace headrace::heap::detail
