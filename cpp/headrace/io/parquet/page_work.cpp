#include "headrace/io/parquet/page_work.hpp"

#include <memory>
#include <optional>
#include <utility>

namespace headrace::parquet {
namespace {

// The decompressors write fastest to aligned memory.
u64 room_for(const PageHeader& header) { return round_up<u64>(header.value_bytes(), 16); }

// Writers may leave out the compressed form of no bytes.
bool is_compressed(const FetchedPage& page) {
  return page.codec != CompressionCodec::uncompressed && page.header.value_bytes() > 0;
}

std::optional<Decoder> decoder_for(const PageHeader& header, PhysicalType physical) {
  const bool is_variable = physical == PhysicalType::byte_array;
  const bool is_fixed = physical == PhysicalType::fixed_len_byte_array;
  const Decoder plain = is_variable ? Decoder::plain_byte_array : Decoder::plain;
  const auto only_if = [](bool applies, Decoder decoder) {
    return applies ? std::optional(decoder) : std::nullopt;
  };
  if (!header.is_data()) {
    return only_if(
        header.encoding == Encoding::plain || header.encoding == Encoding::plain_dictionary, plain);
  }
  switch (header.encoding) {
    case Encoding::plain: return plain;
    case Encoding::plain_dictionary:
    case Encoding::rle_dictionary: return Decoder::dictionary_index;
    case Encoding::rle: return only_if(physical == PhysicalType::boolean, Decoder::rle_boolean);
    case Encoding::byte_stream_split:
      return only_if(!is_variable && physical != PhysicalType::boolean, Decoder::byte_stream_split);
    case Encoding::delta_binary_packed:
      return only_if(physical == PhysicalType::int32 || physical == PhysicalType::int64,
                     Decoder::delta_integer);
    case Encoding::delta_length_byte_array: return only_if(is_variable, Decoder::delta_length);
    case Encoding::delta_byte_array:
      return only_if(is_variable || is_fixed, Decoder::delta_byte_array);
    default: return std::nullopt;
  }
}

Levels level_layout(const PageHeader& header, const ColumnType& type) {
  if (!type.optional || !header.is_data() || type.is_leaf()) return Levels::none;
  if (header.type == PageType::data_page) return Levels::prefixed;
  return header.definition_bytes > 0 ? Levels::apart : Levels::none;
}

// The encoding of levels that the page has, if it is not the hybrid.
std::optional<Encoding> other_level_encoding(const PageHeader& header, const ColumnType& type) {
  if (header.type != PageType::data_page) return std::nullopt;
  const bool has_definitions = type.is_leaf() ? type.levels.greatest_definition > 0 : type.optional;
  if (has_definitions && header.level_encoding != Encoding::rle) return header.level_encoding;
  if (type.levels.depth == 0 || header.repetition_encoding == Encoding::rle) return std::nullopt;
  return header.repetition_encoding;
}

// Kernels read levels a word of entries at a time, up to the entry after the last.
u64 level_bytes(const FetchedColumn& leaf) {
  return round_up<u64>(static_cast<u64>(leaf.entries) + 1, RowSet::word_rows);
}

Buffer allocate_validity(Workspace& workspace, i64 rows) {
  Buffer validity = workspace.allocate_array<u8>(rows);
  workspace.stream().fill(validity.data(), 1, validity.size());
  return validity;
}

// Blocks start in order, and a batch ends with its slowest page, so the large pages go first.
void put_large_pages_first(Decompression& work) {
  std::size_t placed = 0;
  for (std::size_t i = 0; i < work.chunks.size(); ++i) {
    if (work.chunks[i].output_bytes < work.shape.largest_output / 4) continue;
    std::swap(work.chunks[placed], work.chunks[i]);
    std::swap(work.origins[placed], work.origins[i]);
    ++placed;
  }
}

}  // namespace

PageWork::PageWork(const ScanInputs& inputs, FetchedBatch& batch, const Pass& pass)
    : inputs_(inputs), batch_(batch), pass_(pass), needs_(batch.columns.size()) {
  for (u32 column = 0; column < needs_.size(); ++column) {
    if (pass.steps[column] != Step::none) measure(column);
  }
}

Decoder PageWork::decoder_of(const FetchedPage& page, u32 column) const {
  const ColumnType& type = inputs_.catalog.types[page.file][column];
  const std::optional<Decoder> decoder = decoder_for(page.header, type.physical);
  const std::optional<Encoding> odd_levels = other_level_encoding(page.header, type);
  if (decoder && !odd_levels) return *decoder;
  unsupported("Parquet file ", inputs_.files.path(page.file), ": column '",
              inputs_.schema[column].name, "': a page has encoding ",
              static_cast<i32>(odd_levels.value_or(page.header.encoding)),
              ", which Headrace does not decode for its ", odd_levels ? "levels" : "type");
}

bool PageWork::holds_strings(const FetchedPage& page, u32 column) const {
  const Decoder decoder = decoder_of(page, column);
  return holds_views(inputs_.schema[column].type) &&
         (decoder == Decoder::plain || decoder == Decoder::plain_byte_array ||
          decoder == Decoder::delta_length);
}

bool PageWork::must_unpack(const FetchedPage& page, u32 column) const {
  return page.unpacked == nullptr && page.header.value_bytes() > 0 &&
         (is_compressed(page) || holds_strings(page, column));
}

void PageWork::measure(u32 column) {
  ColumnNeeds& needs = needs_[column];
  needs.keeps_codes = holds_views(inputs_.schema[column].type);
  for (const FetchedPage& page : batch_.columns[column].pages) {
    const PageHeader& header = page.header;
    const Decoder decoder = decoder_of(page, column);
    if (!header.is_data()) needs.dictionary_entries += header.values;
    if (header.is_data() && decoder != Decoder::dictionary_index) needs.keeps_codes = false;
    if (decoder == Decoder::byte_stream_split) needs.spare_bytes += room_for(header);
    if (!must_unpack(page, column)) continue;
    (holds_strings(page, column) ? needs.string_page_bytes : needs.other_page_bytes) +=
        room_for(header);
    if (!is_compressed(page)) continue;
    codec::BatchShape& shape = decompressions_[find_page_codec(page.codec).value()].shape;
    for_each_block(header, [&](const PageBlock& block) {
      shape.add(block.compressed_bytes, block.uncompressed_bytes);
    });
  }
}

u64 PageWork::output_rows_of(const FetchedColumn& column) const {
  return static_cast<u64>(column.is_leaf() ? column.entries : pass_.output_rows);
}

u64 PageWork::reservation() const {
  const auto rows = static_cast<u64>(batch_.rows);
  u64 bytes = 0;
  u64 pages = 0;
  for (std::size_t column = 0; column < needs_.size(); ++column) {
    const ColumnNeeds& needs = needs_[column];
    const DataType& type = inputs_.schema[column].type;
    pages += batch_.columns[column].pages.size();
    bytes += reserved_size(needs.string_page_bytes) + reserved_size(needs.other_page_bytes);
    if (pass_.steps[column] != Step::decode) continue;
    const FetchedColumn& fetched = batch_.columns[column];
    const u64 output_rows = output_rows_of(fetched);
    if (fetched.is_leaf()) {
      bytes += (2 * reserved_size(level_bytes(fetched))) +
               reserved_size(fetched.pages.size() * sizeof(PageRows)) +
               reserved_size(fetched.pages.size() * sizeof(LeafPage));
      if (fetched.form == Form::levels) continue;
      bytes += reserved_size(output_rows * sizeof(u32));
    }
    bytes += reserved_size(needs.spare_bytes) +
             reserved_size(needs.dictionary_entries * width_of(type)) +
             reserved_size(output_rows * (needs.keeps_codes ? sizeof(u32) : width_of(type)));
    if (fetched.expects_nulls) {
      bytes += reserved_size(rows) + reserved_size(rows * sizeof(u32));
      if (!pass_.wanted.is_all()) bytes += reserved_size(output_rows);
    }
  }
  u64 blocks = 0;
  for (std::size_t i = 0; i < page_codecs.size(); ++i) {
    const codec::BatchShape& shape = decompressions_[i].shape;
    if (shape.chunks == 0) continue;
    blocks += shape.chunks;
    bytes += reserved_size(codec::codec_of(page_codecs[i].format).decompress_scratch_bytes(shape)) +
             reserved_size(shape.chunks * sizeof(codec::Chunk));
  }
  const u64 status_bytes =
      sizeof(DecodeStatus) + needs_.size() * sizeof(u32) + blocks * sizeof(codec::Status);
  return bytes + reserved_size(pages * sizeof(Page)) + reserved_size(pages * sizeof(codec::Chunk)) +
         reserved_size(status_bytes);
}

void PageWork::place_pages(Workspace& workspace, u32 column) {
  const ColumnNeeds& needs = needs_[column];
  if (needs.string_page_bytes + needs.other_page_bytes == 0) return;
  FetchedColumn& fetched = batch_.columns[column];
  fetched.string_pages = workspace.allocate(needs.string_page_bytes);
  fetched.other_pages = workspace.allocate(needs.other_page_bytes);
  u8* free_for_strings = fetched.string_pages.data();
  u8* free_for_others = fetched.other_pages.data();
  for (FetchedPage& page : fetched.pages) {
    if (!must_unpack(page, column)) continue;
    const PageHeader& header = page.header;
    u8*& free = holds_strings(page, column) ? free_for_strings : free_for_others;
    u8* target = std::exchange(free, free + room_for(header));
    page.unpacked = target;
    for_each_block(header, [&](const PageBlock& block) {
      const codec::Chunk chunk{batch_.body_of(page) + block.offset, target, block.compressed_bytes,
                               block.uncompressed_bytes};
      target += block.uncompressed_bytes;
      if (is_compressed(page)) {
        Decompression& work = decompressions_[find_page_codec(page.codec).value()];
        work.chunks.push_back(chunk);
        work.origins.push_back({page.file, column});
      } else {
        copies_.push_back(chunk);
      }
    });
  }
}

Page PageWork::describe(const FetchedPage& source, u32 column, u8*& free_spare) {
  const PageHeader& header = source.header;
  const ColumnType& type = inputs_.catalog.types[source.file][column];
  Page page{};
  page.values =
      source.unpacked != nullptr ? source.unpacked : batch_.body_of(source) + header.level_bytes();
  page.values_bytes = header.value_bytes();
  page.levels = batch_.body_of(source) + header.repetition_bytes;
  page.levels_bytes = header.definition_bytes;
  page.skip = source.skip;
  page.take = source.take;
  page.format = type.format;
  page.level_layout = level_layout(header, type);
  page.file = source.file;
  page.column = column;
  has_levels_ |= page.level_layout != Levels::none;
  if (header.encoding == Encoding::byte_stream_split) {
    page.spare = std::exchange(free_spare, free_spare + room_for(header));
  }
  return page;
}

void PageWork::allocate_levels(Workspace& workspace, u32 column) {
  FetchedColumn& leaf = batch_.columns[column];
  leaf.repetitions = workspace.allocate(level_bytes(leaf));
  leaf.definitions = workspace.allocate(level_bytes(leaf));
  leaf.page_rows = workspace.allocate_array<PageRows>(std::ssize(leaf.pages));
  if (leaf.form != Form::levels) return;
  for (std::size_t i = 0; i < leaf.pages.size(); ++i) list_levels(leaf.pages[i], column, i);
}

// Just before the page's values are listed, if they are.
void PageWork::list_levels(const FetchedPage& source, u32 column, std::size_t number) {
  const FetchedColumn& leaf = batch_.columns[column];
  const PageHeader& header = source.header;
  const bool is_prefixed = header.type == PageType::data_page;
  const bool is_unpacked = is_prefixed && source.unpacked != nullptr;
  PlacedLeafPage& placed = leaf_pages_.emplace_back();
  placed.page = {is_unpacked ? source.unpacked : batch_.body_of(source),
                 is_prefixed ? header.value_bytes() : header.level_bytes(),
                 is_prefixed,
                 header.repetition_bytes,
                 header.definition_bytes,
                 leaf.levels.depth,
                 leaf.levels.greatest_definition,
                 source.take,
                 leaf.repetitions.data() + source.first_row,
                 leaf.definitions.data() + source.first_row,
                 leaf.page_rows.as<PageRows>() + number,
                 nullptr,
                 source.file,
                 column};
  if (leaf.form == Form::levels) return;
  placed.decoder = decoder_of(source, column);
  placed.place = pages(*placed.decoder).size();
}

std::vector<LeafPage> PageWork::leaf_pages(Page* pages) const {
  std::array<Page*, decoder_count> lists{};
  for (std::size_t i = 0; i < decoder_count; ++i) {
    lists[i] = std::exchange(pages, pages + pages_[i].size());
  }
  std::vector<LeafPage> all;
  for (const auto& [page, decoder, place] : leaf_pages_) {
    LeafPage& added = all.emplace_back(page);
    if (decoder) added.values = lists[static_cast<std::size_t>(*decoder)] + place;
  }
  return all;
}

Column PageWork::allocate_column(Workspace& workspace, u32 column) {
  const DataType& type = inputs_.schema[column].type;
  const ColumnNeeds& needs = needs_[column];
  const FetchedColumn& fetched = batch_.columns[column];
  const u64 rows = output_rows_of(fetched);
  Column output{type, static_cast<i64>(rows)};
  if (fetched.is_leaf()) allocate_levels(workspace, column);
  if (fetched.form == Form::levels) return {type};
  if (type.id == TypeId::null) {
    output.validity = output.data = workspace.allocate_zeroed(rows);
    return output;
  }

  const u64 value_width = width_of(type);
  const u64 row_width = needs.keeps_codes ? sizeof(u32) : value_width;
  const bool wants_all = pass_.wanted.is_all() || fetched.is_leaf();
  const Buffer spare = workspace.allocate(needs.spare_bytes);
  const Buffer dictionary = workspace.allocate(needs.dictionary_entries * value_width);
  output.data = workspace.allocate(rows * row_width);
  Buffer validity;
  Buffer row_of_value;
  if (fetched.expects_nulls) {
    validity = allocate_validity(workspace, batch_.rows);
    output.validity = wants_all ? validity : allocate_validity(workspace, output.size);
    row_of_value = workspace.allocate_array<u32>(batch_.rows);
  }
  if (fetched.is_leaf()) row_of_value = workspace.allocate_array<u32>(fetched.entries);
  scratch_.insert(scratch_.end(), {spare, dictionary, validity, row_of_value});

  u8* free_spare = spare.data();
  u32 first_code = 0;
  u32 dictionary_size = 0;
  for (const FetchedPage& source : fetched.pages) {
    Page page = describe(source, column, free_spare);
    if (source.header.is_data()) {
      page.output = output.data.data() + (wants_all ? source.first_row * row_width : 0);
      if (!wants_all) page.wanted = pass_.wanted;
      page.first_row = source.first_row;
      if (fetched.is_leaf()) {
        page.row_of_value = row_of_value.as<u32>() + source.first_row;
        list_levels(source, column, static_cast<std::size_t>(&source - fetched.pages.data()));
      } else if (page.level_layout != Levels::none && fetched.expects_nulls) {
        page.validity = validity.data() + source.first_row;
        page.row_of_value = row_of_value.as<u32>() + source.first_row;
        if (!wants_all) page.wanted_validity = output.validity.data();
      }
      if (!needs.keeps_codes) page.dictionary = dictionary.data() + first_code * value_width;
      page.dictionary_size = dictionary_size;
      page.first_code = first_code;
    } else {
      first_code += std::exchange(dictionary_size, page.take);
      page.output = dictionary.data() + first_code * value_width;
    }
    pages_[static_cast<std::size_t>(decoder_of(source, column))].push_back(page);
  }

  if (!holds_views(type)) return output;
  if (!fetched.string_pages.empty()) output.heaps.push_back(fetched.string_pages);
  if (!spare.empty()) output.heaps.push_back(spare);
  if (needs.keeps_codes) {
    output.dictionary =
        std::make_shared<const Column>(Column{type,
                                              static_cast<i64>(needs.dictionary_entries),
                                              {},
                                              dictionary,
                                              std::exchange(output.heaps, {})});
  }
  return output;
}

Chunk PageWork::allocate(Workspace& workspace) {
  Chunk chunk{pass_.output_rows};
  for (u32 column = 0; column < needs_.size(); ++column) {
    place_pages(workspace, column);
    chunk.columns.push_back(pass_.steps[column] == Step::decode
                                ? allocate_column(workspace, column)
                                : Column{inputs_.schema[column].type});
  }
  for (Decompression& work : decompressions_) put_large_pages_first(work);
  return chunk;
}

}  // namespace headrace::parquet
