#include "headrace/io/parquet/page_work.hpp"

#include <memory>
#include <optional>
#include <utility>

namespace headrace::parquet {
namespace {

u32 level_bytes(const PageHeader& header) {
  return header.repetition_bytes + header.definition_bytes;
}

u32 value_bytes(const PageHeader& header) {
  return header.uncompressed_bytes - level_bytes(header);
}

// The decompressors write fastest to aligned memory.
u64 room_for(const PageHeader& header) { return round_up<u64>(value_bytes(header), 16); }

// Writers may leave out the compressed form of no bytes.
bool is_compressed(const FetchedPage& page) {
  return page.codec != CompressionCodec::uncompressed && value_bytes(page.header) > 0;
}

std::size_t format_index(const FetchedPage& page) {
  return page.codec == CompressionCodec::snappy ? 0 : 1;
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
  if (!type.optional || !header.is_data()) return Levels::none;
  if (header.type == PageType::data_page) return Levels::prefixed;
  return header.definition_bytes > 0 ? Levels::apart : Levels::none;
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

PageWork::PageWork(const ScanInputs& inputs, const FetchedBatch& batch)
    : inputs_(inputs), batch_(batch), needs_(batch.columns.size()) {
  for (u32 column = 0; column < needs_.size(); ++column) measure(column);
}

Decoder PageWork::decoder_of(const FetchedPage& page, u32 column) const {
  const ColumnType& type = inputs_.catalog.types[page.file][column];
  const std::optional<Decoder> decoder = decoder_for(page.header, type.physical);
  const bool reads_levels = level_layout(page.header, type) != Levels::prefixed ||
                            page.header.level_encoding == Encoding::rle;
  if (decoder && reads_levels) return *decoder;
  unsupported("Parquet file ", inputs_.files.path(page.file), ": column '",
              inputs_.schema[column].name, "': a page has encoding ",
              static_cast<i32>(decoder ? page.header.level_encoding : page.header.encoding),
              ", which Headrace does not decode for its ", decoder ? "levels" : "type");
}

void PageWork::measure(u32 column) {
  ColumnNeeds& needs = needs_[column];
  needs.keeps_codes = holds_views(inputs_.schema[column].type);
  for (const FetchedPage& page : batch_.columns[column].pages) {
    const PageHeader& header = page.header;
    const Decoder decoder = decoder_of(page, column);
    if (!header.is_data()) needs.dictionary_entries += header.values;
    if (header.is_data() && decoder != Decoder::dictionary_index) needs.keeps_codes = false;
    if (decoder == Decoder::byte_stream_split) needs.page_bytes += room_for(header);
    if (is_compressed(page)) {
      needs.page_bytes += room_for(header);
      decompressions_[format_index(page)].shape.add(header.compressed_bytes - level_bytes(header),
                                                    value_bytes(header));
    } else if (decoder != Decoder::dictionary_index && value_bytes(header) > 0) {
      needs.points_into_batch = true;
    }
  }
}

u64 PageWork::reservation() const {
  const auto rows = static_cast<u64>(batch_.rows);
  u64 bytes = 0;
  u64 pages = 0;
  for (std::size_t column = 0; column < needs_.size(); ++column) {
    const ColumnNeeds& needs = needs_[column];
    const DataType& type = inputs_.schema[column].type;
    bytes += reserved_size(needs.page_bytes) +
             reserved_size(needs.dictionary_entries * width_of(type)) +
             reserved_size(rows * (needs.keeps_codes ? sizeof(u32) : width_of(type)));
    if (batch_.columns[column].expects_nulls) {
      bytes += reserved_size(rows) + reserved_size(rows * sizeof(u32));
    }
    pages += batch_.columns[column].pages.size();
  }
  for (std::size_t i = 0; i < codec_formats.size(); ++i) {
    const codec::BatchShape& shape = decompressions_[i].shape;
    if (shape.chunks == 0) continue;
    bytes += reserved_size(codec::decompress_scratch_bytes(codec_formats[i], shape)) +
             reserved_size(shape.chunks * sizeof(codec::Chunk));
  }
  const u64 status_bytes =
      sizeof(DecodeStatus) + needs_.size() * sizeof(u32) + pages * sizeof(codec::Status);
  return bytes + reserved_size(pages * sizeof(Page)) + reserved_size(status_bytes);
}

Page PageWork::describe(const FetchedPage& source, u32 column, u8*& free_page_bytes) {
  const PageHeader& header = source.header;
  const ColumnType& type = inputs_.catalog.types[source.file][column];
  const auto claim_room = [&] {
    return std::exchange(free_page_bytes, free_page_bytes + room_for(header));
  };
  Page page{};
  page.values = source.body + level_bytes(header);
  page.values_bytes = value_bytes(header);
  page.levels = source.body + header.repetition_bytes;
  page.levels_bytes = header.definition_bytes;
  page.skip = source.skip;
  page.take = source.take;
  page.format = type.format;
  page.level_layout = level_layout(header, type);
  page.file = source.file;
  page.column = column;
  has_levels_ |= page.level_layout != Levels::none;
  if (is_compressed(source)) {
    Decompression& work = decompressions_[format_index(source)];
    u8* output = claim_room();
    work.chunks.push_back(
        {page.values, output, header.compressed_bytes - level_bytes(header), page.values_bytes});
    work.origins.push_back({source.file, column});
    page.values = output;
  }
  if (header.encoding == Encoding::byte_stream_split) page.spare = claim_room();
  return page;
}

Column PageWork::allocate_column(Workspace& workspace, u32 column) {
  const DataType& type = inputs_.schema[column].type;
  const ColumnNeeds& needs = needs_[column];
  const auto rows = static_cast<u64>(batch_.rows);
  Column output{type, batch_.rows};
  if (type.id == TypeId::null) {
    output.validity = output.data = workspace.allocate_zeroed(rows);
    return output;
  }

  const u64 value_width = width_of(type);
  const u64 row_width = needs.keeps_codes ? sizeof(u32) : value_width;
  const Buffer page_bytes = workspace.allocate(needs.page_bytes);
  const Buffer dictionary = workspace.allocate(needs.dictionary_entries * value_width);
  output.data = workspace.allocate(rows * row_width);
  Buffer row_of_value;
  if (batch_.columns[column].expects_nulls) {
    output.validity = workspace.allocate(rows);
    workspace.stream().fill(output.validity.data(), 1, rows);
    row_of_value = workspace.allocate_array<u32>(batch_.rows);
  }
  scratch_.insert(scratch_.end(), {page_bytes, dictionary, row_of_value});

  u8* free_page_bytes = page_bytes.data();
  u64 row = 0;
  u32 first_code = 0;
  u32 dictionary_size = 0;
  for (const FetchedPage& source : batch_.columns[column].pages) {
    Page page = describe(source, column, free_page_bytes);
    if (source.header.is_data()) {
      page.output = output.data.data() + row * row_width;
      if (page.level_layout != Levels::none && !row_of_value.empty()) {
        page.validity = output.validity.data() + row;
        page.row_of_value = row_of_value.as<u32>() + row;
      }
      if (!needs.keeps_codes) page.dictionary = dictionary.data() + first_code * value_width;
      page.dictionary_size = dictionary_size;
      page.first_code = first_code;
      row += page.take;
    } else {
      first_code += std::exchange(dictionary_size, page.take);
      page.output = dictionary.data() + first_code * value_width;
    }
    pages_[static_cast<std::size_t>(decoder_of(source, column))].push_back(page);
  }

  if (!holds_views(type)) return output;
  if (!page_bytes.empty()) output.heaps.push_back(page_bytes);
  if (needs.points_into_batch) output.heaps.push_back(batch_.bytes);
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
  Chunk chunk{batch_.rows};
  for (u32 column = 0; column < needs_.size(); ++column) {
    chunk.columns.push_back(allocate_column(workspace, column));
  }
  for (Decompression& work : decompressions_) put_large_pages_first(work);
  return chunk;
}

}  // namespace headrace::parquet
