// A serial decoder that follows docs/codecs/cascaded.md, and shares no code with the kernels.
#include "tests/codec/pieces_reference.hpp"
#include "tests/codec/reference.hpp"

namespace headrace::codec {
namespace {

// Empty if the marks are invalid.
std::vector<bool> read_marks(BitCursor& cursor, u64 kind, u64 count, u64 values, u64 index_bits) {
  std::vector<bool> marked(values, kind == 0);
  if (kind == 1) {
    for (u64 i = 0; i < values; ++i) marked[i] = cursor.take(1) != 0;
  }
  for (u64 i = 0, least = 0; kind == 2 && i < count; ++i) {
    const u64 index = cursor.take(index_bits);
    if (index < least || index >= values) return {};
    marked[index] = true;
    least = index + 1;
  }
  cursor.align();
  if (values == 0 || !marked[0] || u64(std::ranges::count(marked, true)) != count) return {};
  return marked;
}

std::optional<std::string> decode_tile(std::string_view tile, std::size_t content) {
  BitCursor cursor(tile);
  const u64 width_log = cursor.take(2);
  const bool is_delta = cursor.take(1) != 0;
  const u64 kind = cursor.take(5);
  const u64 bits = cursor.take(8);
  const u64 shift = cursor.take(8);
  const u64 width = u64{1} << width_log;
  if (kind > 2 || shift >= 8 * width || shift + bits > 8 * width) return std::nullopt;
  const u64 values = content / width;
  const u64 count = kind == 0 ? values : cursor.take(16);
  const u64 base = cursor.take(8 * width);
  u64 value = is_delta ? cursor.take(8 * width) : 0;
  const std::string tail = little_endian(cursor.take(8 * (content % width)), content % width);
  const std::vector<bool> marked = read_marks(cursor, kind, count, values, 12 - width_log);
  if (marked.empty()) return std::nullopt;

  std::string output;
  for (const bool is_marked : marked) {
    if (is_marked) value = (is_delta ? value : 0) + base + (cursor.take(bits) << shift);
    output += little_endian(value, width);
  }
  return cursor.align() == tile.size() ? std::optional(output + tail) : std::nullopt;
}

std::optional<std::string> decode_cascaded(const Input& input) {
  return decode_frame(input, 0xc1, 4096, decode_tile);
}

HR_TEST_FORMAT(Cascaded, .format = Format::cascaded, .decode = decode_cascaded);

}  // namespace
}  // namespace headrace::codec
