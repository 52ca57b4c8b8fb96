// Encodes Arrow's lists and structs as column/item_layout.hpp describes.
#pragma once

#include <cstddef>

#include "headrace/column/arrow_abi.hpp"

namespace headrace {

// The bytes of a value that has a fixed width, as an item.
inline std::size_t item_width(const DataType& type) {
  return type.id == TypeId::decimal ? sizeof(i128) : width_of(type);
}

bool has_format(const ArrowSchema& schema, const DataType& type);

// Here an index counts from the start of the array's buffers. A null has no bytes.
std::size_t encoded_size(const DataType& type, const ArrowArray& array, i64 index);
// Returns the end of what it wrote.
u8* encode_value(const DataType& type, const ArrowArray& array, i64 index, u8* target);

}  // namespace headrace
