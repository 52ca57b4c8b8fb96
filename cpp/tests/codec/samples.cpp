#include "tests/codec/samples.hpp"

#include <algorithm>
#include <stdexcept>

#include "tests/codec/harness.hpp"

namespace headrace::codec {
namespace {

void append_noise(std::string& data, Random& random) { data += little_endian(random(), 8); }

void append_zeros(std::string& data, Random&) { data.append(4096, '\0'); }

void append_price(std::string& data, Random& random) {
  data += little_endian(90'000 + random() % 10'410'000, 8);
}

void append_category(std::string& data, Random& random) { data += little_endian(random() % 11, 8); }

void append_date(std::string& data, Random& random) {
  data += little_endian(8000 + random() % 2500, 4);
}

void append_key(std::string& data, Random& random) {
  const std::string key = little_endian(data.size() / 8, 8);
  for (u64 copies = 1 + random() % 7; copies > 0; --copies) data += key;
}

void append_word(std::string& data, Random& random) {
  u64 word = (any_magnitude(random, 10) + 1) * 0x9e3779b97f4a7c15;
  for (u64 letters = 2 + word % 8; letters > 0; --letters) {
    word /= 26;
    data += static_cast<char>('a' + word % 26);
  }
  data += ' ';
}

// Worth entropy coding, with hardly a match.
void append_skewed(std::string& data, Random& random) {
  data += static_cast<char>(random() % 97 + random() % 97);
}

void append_small_alphabet(std::string& data, Random& random) {
  data += static_cast<char>(any_magnitude(random, 4));
}

// Literals, matches and offsets of every magnitude, some of them all long at once.
void append_echo(std::string& data, Random& random) {
  const bool is_long = random() % 40 == 0;
  data += sample("noise", 1 + (is_long ? 4096 : any_magnitude(random, 7)), random);
  const std::size_t offset = 1 + (is_long ? random() : any_magnitude(random, 20)) % data.size();
  append_match(data, offset, (is_long ? 4096 : 3) + any_magnitude(random, is_long ? 14 : 7));
}

// Matches that keep to a few offsets, and to those less one.
void append_repeats(std::string& data, Random& random) {
  data += sample("noise", 300, random);
  std::size_t offsets[] = {100 + random() % 200, 100 + random() % 200, 100 + random() % 200};
  for (int i = 0; i < 60; ++i) {
    std::size_t& offset = offsets[random() % 3];
    append_match(data, offset, 4 + random() % 9);
    if (random() % 3 == 0) append_match(data, --offset, 4 + random() % 9);
    data += sample("noise", random() % 8, random);
  }
}

}  // namespace

std::string DataKind::make(std::size_t bytes, Random& random) const {
  std::string data;
  while (data.size() < bytes) append(data, random);
  data.resize(bytes);
  return data;
}

const std::vector<DataKind>& data_kinds() {
  static const std::vector<DataKind> kinds = {
      {"noise", append_noise},         {"zeros", append_zeros},    {"prices", append_price},
      {"categories", append_category}, {"dates", append_date},     {"keys", append_key},
      {"text", append_word},           {"skewed", append_skewed},  {"few", append_small_alphabet},
      {"echoes", append_echo},         {"repeats", append_repeats}};
  return kinds;
}

std::string sample(const std::string& kind, std::size_t bytes, Random& random) {
  for (const DataKind& candidate : data_kinds()) {
    if (kind == candidate.name) return candidate.make(bytes, random);
  }
  throw std::invalid_argument("no data kind is called " + kind);
}

std::size_t any_magnitude(Random& random, unsigned bits) {
  const u64 magnitude = random() % (bits + 1);
  return random() % (u64{1} << magnitude);
}

void append_match(std::string& data, std::size_t offset, std::size_t length) {
  while (length > 0) {
    const std::size_t piece = std::min(offset, length);
    data += data.substr(data.size() - offset, piece);
    length -= piece;
  }
}

}  // namespace headrace::codec
