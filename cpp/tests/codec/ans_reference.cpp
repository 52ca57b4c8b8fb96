// A serial decoder that follows docs/codecs/ans.md, and shares no code with the kernels.
#include "tests/codec/pieces_reference.hpp"
#include "tests/codec/reference.hpp"

namespace headrace::codec {
namespace {

struct Slot {
  char symbol;
  u64 frequency;
  u64 place;
};

// Empty if the table is invalid.
std::vector<Slot> read_slots(BitCursor& cursor) {
  std::vector<u64> widths(32);
  for (u64& width : widths) width = cursor.take(4);
  if (std::ranges::max(widths) > 11) return {};
  std::vector<Slot> slots;
  for (std::size_t symbol = 0; symbol < 256; ++symbol) {
    const u64 frequency = cursor.take(widths[symbol / 8]);
    if (slots.size() + frequency > 2048) return {};
    for (u64 i = 0; i < frequency; ++i) slots.push_back({static_cast<char>(symbol), frequency, i});
  }
  return slots.size() == 2048 ? slots : std::vector<Slot>{};
}

std::optional<std::string> decode_segment(std::string_view segment, std::size_t content) {
  BitCursor cursor(segment);
  const u64 mode = cursor.take(8);
  const u64 argument = cursor.take(8);
  if (mode == 0 && segment.size() == 2) return std::string(content, static_cast<char>(argument));
  const u64 lanes = argument;
  if (mode != 1 || lanes < 1 || lanes > 32) return std::nullopt;
  const std::vector<Slot> slots = read_slots(cursor);
  const std::size_t words_at = cursor.align();
  if (slots.empty() || words_at + 16 * lanes > segment.size()) return std::nullopt;

  std::string_view words = segment.substr(words_at, segment.size() - words_at - 16 * lanes);
  BitCursor end(segment.substr(words_at + words.size()));
  std::vector<u64> states(4 * lanes);
  for (u64& state : states) {
    state = end.take(32);
    if (state < 1U << 15 || state >= 1U << 31) return std::nullopt;
  }

  std::string output(content, '\0');
  for (std::size_t row = 0; row < content; row += 16 * lanes) {
    for (std::size_t step = 0; step < 4; ++step) {
      for (std::size_t i = 0; i < states.size(); ++i) {
        const std::size_t at = row + 16 * (i / 4) + 4 * step + i % 4;
        if (at >= content) continue;
        const Slot& slot = slots[states[i] % 2048];
        output[at] = slot.symbol;
        states[i] = slot.frequency * (states[i] / 2048) + slot.place;
        if (states[i] >= 1U << 15) continue;
        if (words.size() < 2) return std::nullopt;
        states[i] = states[i] << 16 | BitCursor(words.substr(words.size() - 2)).take(16);
        words.remove_suffix(2);
      }
    }
  }
  const bool is_spent = words.empty() && states == std::vector<u64>(4 * lanes, 1U << 15);
  return is_spent ? std::optional(output) : std::nullopt;
}

std::optional<std::string> decode_ans(const Input& input) {
  return decode_frame(input, 0xa1, 65'536, decode_segment);
}

HR_TEST_FORMAT(Ans, .format = Format::ans, .decode = decode_ans);

}  // namespace
}  // namespace headrace::codec
