#include "tests/io/encoders.hpp"

#include <algorithm>
#include <bit>
#include <random>

namespace headrace::test {
namespace {

using parquet::PageType;

constexpr std::size_t fixed_size = 13;

Bytes random_value(PhysicalType physical, std::mt19937_64& random) {
  if (physical == PhysicalType::boolean) return little_endian(random() % 2, 1);
  if (physical == PhysicalType::int32) return little_endian(random(), 4);
  if (physical == PhysicalType::int64) return little_endian(random() >> random() % 64, 8);
  Bytes text(physical == PhysicalType::byte_array ? random() % 30 : fixed_size, 'a');
  for (char& letter : text) letter = random() % 8 == 0 ? 'b' : 'a';
  return text;
}

std::vector<u64> numbers_of(const std::vector<Bytes>& values) {
  std::vector<u64> numbers(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i].copy(reinterpret_cast<char*>(&numbers[i]), sizeof(u64));
  }
  return numbers;
}

Bytes plain(PhysicalType physical, const std::vector<Bytes>& values) {
  if (physical == PhysicalType::boolean) return bit_pack(numbers_of(values), 1);
  Bytes bytes;
  for (const Bytes& value : values) {
    bytes += physical == PhysicalType::byte_array ? with_size(value) : value;
  }
  return bytes;
}

Bytes delta_lengths(const std::vector<Bytes>& values) {
  std::vector<u64> lengths;
  Bytes bytes;
  for (const Bytes& value : values) {
    lengths.push_back(value.size());
    bytes += value;
  }
  return delta_binary_packed(lengths) + bytes;
}

Bytes delta_strings(const std::vector<Bytes>& values) {
  std::vector<u64> prefixes;
  std::vector<Bytes> suffixes;
  Bytes before;
  for (const Bytes& value : values) {
    prefixes.push_back(static_cast<u64>(std::ranges::mismatch(value, before).in1 - value.begin()));
    suffixes.push_back(value.substr(prefixes.back()));
    before = value;
  }
  return delta_binary_packed(prefixes) + delta_lengths(suffixes);
}

Bytes split_streams(const std::vector<Bytes>& values) {
  Bytes bytes;
  for (std::size_t stream = 0; !values.empty() && stream < values[0].size(); ++stream) {
    for (const Bytes& value : values) bytes += value[stream];
  }
  return bytes;
}

Bytes dictionary_indexes(const std::vector<Bytes>& values, std::vector<Bytes>& dictionary) {
  std::vector<u64> indexes;
  for (const Bytes& value : values) {
    indexes.push_back(static_cast<u64>(std::ranges::find(dictionary, value) - dictionary.begin()));
    if (indexes.back() == dictionary.size()) dictionary.push_back(value);
  }
  const auto width = static_cast<u32>(std::bit_width(dictionary.size()));
  return static_cast<char>(width) + hybrid_runs(indexes, width);
}

Bytes encode(const Kind& kind, const std::vector<Bytes>& values, std::vector<Bytes>& dictionary) {
  switch (kind.encoding) {
    case Encoding::rle: return with_size(hybrid_runs(numbers_of(values), 1));
    case Encoding::rle_dictionary: return dictionary_indexes(values, dictionary);
    case Encoding::delta_binary_packed: return delta_binary_packed(numbers_of(values));
    case Encoding::delta_length_byte_array: return delta_lengths(values);
    case Encoding::delta_byte_array: return delta_strings(values);
    case Encoding::byte_stream_split: return split_streams(values);
    default: return plain(kind.physical, values);
  }
}

}  // namespace

Rows random_rows(PhysicalType physical, std::size_t count, bool has_nulls, u64 seed) {
  std::mt19937_64 random(seed);
  Rows rows;
  while (rows.size() < count) {
    const bool is_null = has_nulls && random() % 4 == 0;
    rows.insert(rows.end(), random() % 8 == 0 ? 8 + random() % 20 : 1,
                is_null ? std::nullopt : std::optional(random_value(physical, random)));
  }
  rows.resize(count);
  return rows;
}

TestFile file_of(const Kind& kind, const Rows& rows, std::size_t page_rows) {
  TestGroup group{std::ssize(rows)};
  std::vector<Bytes> dictionary;
  for (std::size_t first = 0; first < rows.size(); first += page_rows) {
    std::vector<u64> levels;
    std::vector<Bytes> values;
    for (std::size_t row = first; row < std::min(first + page_rows, rows.size()); ++row) {
      const std::optional<Bytes>& value = rows[row];
      levels.push_back(value ? 1 : 0);
      if (value) values.push_back(*value);
    }
    group.pages.push_back(
        {group.pages.size() % 2 == 0 ? PageType::data_page : PageType::data_page_v2, kind.encoding,
         std::ssize(levels), encode(kind, values, dictionary), hybrid_runs(levels, 1)});
  }
  if (kind.encoding == Encoding::rle_dictionary) {
    group.pages.insert(group.pages.begin(),
                       {PageType::dictionary_page, Encoding::plain, std::ssize(dictionary),
                        plain(kind.physical, dictionary)});
  }
  TestFile file{.physical = kind.physical, .optional = true, .type_length = fixed_size};
  if (kind.type == TypeId::string) file.converted_type = 0;
  file.groups = {group};
  return file;
}

}  // namespace headrace::test
