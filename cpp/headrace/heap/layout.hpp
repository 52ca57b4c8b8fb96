// The fields of one type, described at run time. Classes describe themselves with it too.
#pragma once

#include <vector>

#include "headrace/device/error.hpp"
#include "headrace/heap/core/raw_view.hpp"

namespace headrace::heap {

class Layout {
 public:
  static constexpr u32 most_alignment = 16;
  static constexpr u32 most_bytes = 1 << 20;

  // Fields are padded as in a struct, so the most aligned are best added first.
  Field add(u32 size, u32 alignment) {
    if (size == 0 || alignment == 0 || most_alignment % alignment != 0 || size % alignment != 0) {
      fail(ErrorKind::invalid_operation, "a field cannot have ", size, " bytes aligned to ",
           alignment, ": the alignment must divide both the size and ", most_alignment);
    }
    const Field field{round_up(bytes_, alignment), size};
    if (size > most_bytes - field.offset) {
      fail(ErrorKind::invalid_operation, "an object cannot have more than ", most_bytes, " bytes");
    }
    bytes_ = field.offset + size;
    return fields_.emplace_back(field);
  }

  // A field that holds a Handle, which compaction rewrites.
  Field add_reference() { return references_.emplace_back(add(sizeof(Handle), alignof(Handle))); }

  [[nodiscard]] u32 bytes() const { return bytes_; }
  [[nodiscard]] const std::vector<Field>& fields() const { return fields_; }
  [[nodiscard]] const std::vector<Field>& references() const { return references_; }

 private:
  u32 bytes_ = 0;
  std::vector<Field> fields_;
  std::vector<Field> references_;
};

}  // namespace headrace::heap
