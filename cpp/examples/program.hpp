// What the examples' programs share: their command line, their checks and their pictures.
#pragma once

#include <array>
#include <charconv>
#include <cstdio>
#include <fstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace example {

struct Options {
  unsigned size;
  unsigned steps;
  std::string picture{};  // A file name, or empty.
};

inline void require(bool holds, const std::string& claim) {
  if (!holds) throw std::runtime_error("expected that " + claim);
}

using Colour = std::array<unsigned char, 3>;

// A square of pixels, as a binary PPM file.
inline void write_picture(const std::string& path, unsigned side,
                          const std::vector<Colour>& pixels) {
  std::ofstream file(path, std::ios::binary);
  file << "P6\n" << side << ' ' << side << "\n255\n";
  file.write(reinterpret_cast<const char*>(pixels.data()), pixels.size() * sizeof(Colour));
  file.close();
  require(file.good(), path + " can be written");
}

inline unsigned parse_count(const std::string& text, unsigned least, unsigned most) {
  unsigned count = 0;
  const char* end = text.data() + text.size();
  const bool is_number = std::from_chars(text.data(), end, count).ptr == end;
  require(is_number && count >= least && count <= most,
          text + " is a number from " + std::to_string(least) + " to " + std::to_string(most));
  return count;
}

// The command line is [SIZE [STEPS [PICTURE]]].
inline int run(int argc, char** argv, Options options, unsigned most_size,
               void (*simulate)(const Options&)) {
  try {
    if (argc > 1) options.size = parse_count(argv[1], 2, most_size);
    if (argc > 2) options.steps = parse_count(argv[2], 1, 1'000'000);
    if (argc > 3) options.picture = argv[3];
    simulate(options);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
    return 1;
  }
}

}  // namespace example
