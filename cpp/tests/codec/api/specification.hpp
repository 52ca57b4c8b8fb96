// The container as docs/codecs/container.md words it, sharing no code with the library.
#pragma once

#include <string>
#include <vector>

#include "headrace/device/portable.hpp"

namespace headrace::codec::specification {

struct Field {
  std::size_t offset;
  std::size_t bytes;
};

inline constexpr Field version{4, 2};
inline constexpr Field format{6, 1};
inline constexpr Field flags{7, 1};
inline constexpr Field chunk_bytes{8, 4};
inline constexpr Field element_bytes{12, 4};
inline constexpr Field content_bytes{16, 8};
inline constexpr Field container_bytes{24, 8};
inline constexpr Field body_checksum{32, 8};
inline constexpr Field header_checksum{40, 8};

constexpr Field index_entry(std::size_t chunk) { return {48 + 8 * chunk, 8}; }

u64 get(const std::string& container, Field field);
u64 checksum(const std::string& bytes, std::size_t from, std::size_t to);

// With the field changed, and the header's checksum made to fit.
std::string forged(std::string container, Field field, u64 value);

// Checks every rule, and returns the chunks' bytes.
std::vector<std::string> chunks_of(const std::string& container);

}  // namespace headrace::codec::specification
