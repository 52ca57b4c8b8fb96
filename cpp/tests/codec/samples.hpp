// Seeded data of the kinds that make compressors take different paths.
#pragma once

#include <random>
#include <string>
#include <vector>

namespace headrace::codec {

using Random = std::mt19937_64;

struct DataKind {
  const char* name;
  void (*append)(std::string& data, Random& random);

  [[nodiscard]] std::string make(std::size_t bytes, Random& random) const;
};

const std::vector<DataKind>& data_kinds();

std::string sample(const std::string& kind, std::size_t bytes, Random& random);

// Below 2^bits, with every magnitude equally likely.
std::size_t any_magnitude(Random& random, unsigned bits);

// Appends as an LZ77 match does, so `length` may exceed `offset`.
void append_match(std::string& data, std::size_t offset, std::size_t length);

}  // namespace headrace::codec
