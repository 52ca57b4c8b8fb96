// What a group-by does to its slots without knowing their types, and so without generated code.
#pragma once

#include "headrace/compute/generated/group_slots.hpp"
#include "headrace/memory/workspace.hpp"

namespace headrace {

// Slots, and how many of them hold a group.
struct SlotArray {
  Buffer words{};
  u64 groups = 0;
};

// The indexes of the slots that hold groups. It is empty if they all do.
Buffer list_groups(Workspace& workspace, const SlotArray& array, u32 slot_words);
std::size_t listing_reservation(const SlotArray& array, u32 slot_words);

struct BorrowedKeys {
  generated::GroupSlots slots;
  u32 groups;  // How many `slots.borrowers` there are.
  u32 slot_words;
  u32 strings;        // In a key.
  u32 borrower_word;  // Within a slot.
};

// Copies the long strings of new groups' keys to `heap`, which the status's `borrowed_words` sized.
void own_keys(Stream& stream, const BorrowedKeys& keys, const Buffer& heap);

}  // namespace headrace
