// Turns a batch's pages into device memory and lists of work for the decompressors and the kernels.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "headrace/codec/codec.hpp"
#include "headrace/column/column.hpp"
#include "headrace/io/parquet/kernels/leaf_levels.hpp"
#include "headrace/io/parquet/page_codec.hpp"
#include "headrace/io/parquet/pass.hpp"

namespace headrace::parquet {

// In the order in which they run: dictionaries are plain pages, and are ready before the indexes.
enum class Decoder : u8 {
  plain,
  plain_byte_array,
  dictionary_index,
  rle_boolean,
  byte_stream_split,
  delta_integer,
  delta_length,
  delta_byte_array,
};
inline constexpr std::size_t decoder_count = 8;

struct PageOrigin {
  u32 file;
  u32 column;
};

// The compressed pages of one of `page_codecs`.
struct Decompression {
  codec::BatchShape shape;
  std::vector<codec::Chunk> chunks;
  std::vector<PageOrigin> origins;
};

class PageWork {
 public:
  // Allocates nothing on the device. Its arguments must outlive it.
  PageWork(const ScanInputs& inputs, FetchedBatch& batch, const Pass& pass);

  // What `allocate`, the decompressors' scratch and the lists of work take from a reservation.
  [[nodiscard]] u64 reservation() const;

  // Makes the output and fills the lists. Every column that expects nulls gets a validity buffer.
  Chunk allocate(Workspace& workspace);

  [[nodiscard]] const std::vector<Page>& pages(Decoder decoder) const {
    return pages_[static_cast<std::size_t>(decoder)];
  }
  [[nodiscard]] const auto& decompressions() const { return decompressions_; }
  // Uncompressed pages of strings are copied, so that the output keeps no other page alive.
  [[nodiscard]] const std::vector<codec::Chunk>& copies() const { return copies_; }
  [[nodiscard]] bool has_levels() const { return has_levels_; }
  // `pages` is where the lists of all decoders lie on the device, in turn.
  [[nodiscard]] std::vector<LeafPage> leaf_pages(Page* pages) const;

 private:
  struct ColumnNeeds {
    u64 string_page_bytes = 0;
    u64 other_page_bytes = 0;
    u64 spare_bytes = 0;
    u64 dictionary_entries = 0;
    bool keeps_codes = false;
  };

  struct PlacedLeafPage {
    LeafPage page;
    std::optional<Decoder> decoder;  // If it has wanted values, their page is in that list, here.
    std::size_t place;
  };

  [[nodiscard]] u64 output_rows_of(const FetchedColumn& column) const;
  void allocate_levels(Workspace& workspace, u32 column);
  void list_levels(const FetchedPage& source, u32 column, std::size_t number);
  void measure(u32 column);
  void place_pages(Workspace& workspace, u32 column);
  Column allocate_column(Workspace& workspace, u32 column);
  Page describe(const FetchedPage& source, u32 column, u8*& free_spare);
  [[nodiscard]] bool holds_strings(const FetchedPage& page, u32 column) const;
  [[nodiscard]] bool must_unpack(const FetchedPage& page, u32 column) const;
  [[nodiscard]] Decoder decoder_of(const FetchedPage& page, u32 column) const;

  const ScanInputs& inputs_;
  FetchedBatch& batch_;
  const Pass& pass_;
  std::vector<ColumnNeeds> needs_;
  std::array<std::vector<Page>, decoder_count> pages_;
  std::array<Decompression, page_codecs.size()> decompressions_;
  std::vector<codec::Chunk> copies_;
  std::vector<PlacedLeafPage> leaf_pages_;
  std::vector<Buffer> scratch_;
  bool has_levels_ = false;
};

}  // namespace headrace::parquet
