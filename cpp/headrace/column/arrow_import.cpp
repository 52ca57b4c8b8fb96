#include "headrace/column/arrow_import.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "headrace/column/string_view.hpp"
#include "headrace/device/error.hpp"

namespace headrace {
namespace {

constexpr int first_heap_buffer = 2;

bool bit_at(const void* bits, i64 index) {
  return ((static_cast<const u8*>(bits)[index / 8] >> (index % 8)) & 1) != 0;
}

bool is_null_type(const ArrowArray& array) { return array.n_buffers < 2; }

bool is_valid(const ArrowArray& array, i64 index) {
  return array.buffers[0] == nullptr || bit_at(array.buffers[0], index);
}

template <class T>
T value_at(const ArrowArray& array, i64 index) {
  T value;
  std::memcpy(&value, static_cast<const u8*>(array.buffers[1]) + (index * sizeof(T)), sizeof(T));
  return value;
}

ArrowView view_at(const ArrowArray& array, i64 index) {
  return is_valid(array, index) ? value_at<ArrowView>(array, index) : ArrowView{};
}

u32 long_size(const ArrowView& view) {
  return view.size > StringView::inline_bytes ? view.size : 0;
}

void expand_bits(const void* bits, i64 first, i64 count, u8* target) {
  i64 i = 0;
  for (; i < count && (first + i) % 8 != 0; ++i) target[i] = bit_at(bits, first + i);
  for (; i + 8 <= count; i += 8) {
    // Copies the byte eight times, keeps a different bit of each, and carries that bit to the top.
    const u64 byte = static_cast<const u8*>(bits)[(first + i) / 8];
    const u64 spread = (byte * 0x0101010101010101U) & 0x8040201008040201U;
    const u64 bytes = ((spread + 0x7f7f7f7f7f7f7f7fU) >> 7) & 0x0101010101010101U;
    std::memcpy(target + i, &bytes, sizeof(bytes));
  }
  for (; i < count; ++i) target[i] = bit_at(bits, first + i);
}

void narrow_decimals(const ArrowArray& array, i64 first, i64 count, u8* target) {
  for (i64 i = 0; i < count; ++i) {
    const auto wide = value_at<i128>(array, first + i);
    const auto narrow = static_cast<i64>(wide);
    if (narrow != wide && is_valid(array, first + i)) {
      fail(ErrorKind::unsupported, "a Decimal value has more digits than its type's precision");
    }
    std::memcpy(target + (i * sizeof(narrow)), &narrow, sizeof(narrow));
  }
}

}  // namespace

HostFrame::HostFrame(ArrowOwner<ArrowArrayStream> stream) {
  const auto check = [&stream](int status) {
    if (status == 0) return;
    const char* reason = stream->get_last_error(stream.get());
    fail(ErrorKind::io, "could not read an in-memory frame: ", reason != nullptr ? reason : "");
  };
  expect(stream->release != nullptr, "an Arrow stream is read only once");
  check(stream->get_schema(stream.get(), schema_.get()));
  for (;;) {
    ArrowOwner<ArrowArray> batch;
    check(stream->get_next(stream.get(), batch.get()));
    if (batch->release == nullptr) break;
    if (batch->length == 0) continue;
    starts_.push_back(starts_.back() + batch->length);
    batches_.push_back(std::move(batch));
  }
}

void HostFrame::expect_types(const std::vector<DataType>& types) const {
  expect(std::cmp_equal(schema_->n_children, types.size()), "a frame has the plan's columns");
  for (std::size_t i = 0; i < types.size(); ++i) {
    const ArrowSchema& column = *schema_->children[i];
    if (column.dictionary == nullptr && column.format == arrow_format(types[i])) continue;
    fail(ErrorKind::unsupported, "an in-memory column arrived in the Arrow format '", column.format,
         "' instead of '", arrow_format(types[i]), "'");
  }
}

template <class Visit>
void HostFrame::for_each_run(std::size_t column, RowRange rows, Visit visit) const {
  auto batch = std::ranges::upper_bound(starts_, rows.begin) - starts_.begin() - 1;
  for (i64 row = rows.begin; row < rows.end; row = starts_[++batch]) {
    const ArrowArray& array = *batches_[batch]->children[column];
    const i64 first = batches_[batch]->offset + array.offset + (row - starts_[batch]);
    if (!visit(array, first, std::min(rows.end, starts_[batch + 1]) - row)) return;
  }
}

bool HostFrame::may_have_nulls(std::size_t column, RowRange rows) const {
  bool found = false;
  for_each_run(column, rows, [&](const ArrowArray& array, i64, i64) {
    found = is_null_type(array) || (array.null_count != 0 && array.buffers[0] != nullptr);
    return !found;
  });
  return found;
}

std::size_t HostFrame::long_string_bytes(std::size_t column, RowRange rows) const {
  std::size_t bytes = 0;
  for_each_run(column, rows, [&](const ArrowArray& array, i64 first, i64 count) {
    // The last buffer lists the heaps' sizes.
    if (array.n_buffers <= first_heap_buffer + 1) return true;
    for (i64 i = first; i < first + count; ++i) bytes += long_size(view_at(array, i));
    return true;
  });
  return bytes;
}

void HostFrame::read_validity(std::size_t column, RowRange rows, u8* target) const {
  for_each_run(column, rows, [&](const ArrowArray& array, i64 first, i64 count) {
    if (is_null_type(array) || array.buffers[0] == nullptr) {
      std::memset(target, is_null_type(array) ? 0 : 1, count);
    } else {
      expand_bits(array.buffers[0], first, count, target);
    }
    target += count;
    return true;
  });
}

void HostFrame::read_values(std::size_t column, const DataType& type, RowRange rows,
                            u8* target) const {
  const std::size_t width = width_of(type);
  for_each_run(column, rows, [&](const ArrowArray& array, i64 first, i64 count) {
    if (type.id == TypeId::null) {
      std::memset(target, 0, count);
    } else if (type.id == TypeId::boolean) {
      expand_bits(array.buffers[1], first, count, target);
    } else if (type.id == TypeId::decimal && width == sizeof(i64)) {
      narrow_decimals(array, first, count, target);
    } else {
      std::memcpy(target, static_cast<const u8*>(array.buffers[1]) + (first * width),
                  count * width);
    }
    target += count * width;
    return true;
  });
}

void HostFrame::read_views(std::size_t column, RowRange rows, u8* target, u64 heap) const {
  for_each_run(column, rows, [&](const ArrowArray& array, i64 first, i64 count) {
    for (i64 i = first; i < first + count; ++i, target += sizeof(StringView)) {
      auto view = bit_cast<StringView>(view_at(array, i));
      if (!view.is_inline()) view.rest = std::exchange(heap, heap + view.size);
      std::memcpy(target, &view, sizeof(view));
    }
    return true;
  });
}

void HostFrame::read_long_strings(std::size_t column, StringCursor& cursor,
                                  std::span<u8> target) const {
  for_each_run(column, cursor.rows, [&](const ArrowArray& array, i64 first, i64 count) {
    for (i64 i = first; i < first + count; ++i, ++cursor.rows.begin) {
      const ArrowView view = view_at(array, i);
      if (long_size(view) == 0) continue;
      const auto* heap = static_cast<const u8*>(array.buffers[first_heap_buffer + view.buffer]);
      const std::size_t size = std::min(view.size - cursor.bytes_done, target.size());
      std::memcpy(target.data(), heap + view.offset + cursor.bytes_done, size);
      target = target.subspan(size);
      cursor.bytes_done += size;
      if (cursor.bytes_done < view.size) return false;
      cursor.bytes_done = 0;
    }
    return true;
  });
}

}  // namespace headrace
