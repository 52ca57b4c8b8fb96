// Cuts surveyed leaves into Parquet's pages of version 1, and writes them uncompressed.
#pragma once

#include <vector>

#include "headrace/io/write/compression.hpp"
#include "headrace/io/write/parquet_metadata.hpp"
#include "headrace/io/write/survey.hpp"

namespace headrace::writing {

class PageWriter {
 public:
  explicit PageWriter(u64 page_bytes) : page_bytes_(page_bytes) {}

  // Adds the pages of the column chunk between two marks, and returns how many they are. The leaf
  // must outlive `write`.
  std::size_t add_chunk(const LeafSurvey& leaf, u32 first_mark, u32 last_mark, bool has_dictionary);

  // Also sets the sizes in the summaries. The result is complete.
  Task<Pieces> write(Context& context, Workspace& workspace);

  [[nodiscard]] const PageSummary& summary(std::size_t page) const { return pages_[page].summary; }

 private:
  // Numbers in the hybrid encoding: a run that the host has made, or some of the stretches.
  struct Runs {
    std::string known{};
    std::size_t first = 0;
    std::size_t end = 0;
  };

  struct Page {
    PageSummary summary;
    const Leaf* leaf;
    std::vector<Runs> levels{};
    std::optional<Runs> codes{};
    u8 code_bits = 0;
    // Otherwise it has plain values.
    ValueList list{};
    u32 first = 0;
    u32 count = 0;
    u64 plain_bytes = 0;
  };

  Runs add_stretches(Stretch whole);
  void add_data_page(const LeafSurvey& leaf, const Mark& begin, const Mark& end,
                     const std::optional<Stretch>& codes);
  // Turns the stretches' sizes into offsets, and returns that of each page.
  std::vector<u64> lay_out(Assembly& assembly, std::vector<u64>& stretch_bytes);

  u64 page_bytes_;
  std::vector<Page> pages_;
  std::vector<Stretch> stretches_;
};

}  // namespace headrace::writing
