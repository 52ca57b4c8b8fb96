#include "headrace/io/write/parquet_metadata.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

namespace headrace::writing {
namespace {

using parquet::CompressionCodec;
using parquet::Encoding;
using parquet::PageType;
using parquet::WireType;

CompressionCodec codec_for(FileSinkRequest::Compression kind) {
  switch (kind) {
    case FileSinkRequest::Compression::snappy: return CompressionCodec::snappy;
    case FileSinkRequest::Compression::gzip: return CompressionCodec::gzip;
    case FileSinkRequest::Compression::zstd: return CompressionCodec::zstd;
    case FileSinkRequest::Compression::lz4: return CompressionCodec::lz4_raw;
    default: return CompressionCodec::uncompressed;
  }
}

// A bound that does not fill its room is the value itself.
bool is_exact(const Bound& bound) { return bound.size < Bound::room; }

std::optional<std::string> stated_bound(const Bound& bound, bool is_upper, bool is_float,
                                        bool is_utf8) {
  std::string bytes(reinterpret_cast<const char*>(bound.bytes), bound.size);
  if (is_float) {
    // Either zero may be among the values, so the lower bound is -0.0 and the upper +0.0.
    const bool is_zero = bytes.find_first_not_of('\0') >= bytes.size() - 1 &&
                         (bound.bytes[bound.size - 1] & 0x7f) == 0;
    if (is_zero) bytes.back() = is_upper ? '\0' : '\x80';
  }
  if (is_exact(bound)) return bytes;
  // It is cut after a character. For an upper bound that one is raised, if it keeps its length.
  for (std::size_t size = bytes.size() - 1; size > 0; --size) {
    if (is_utf8 && (bound.bytes[size] & 0xc0) == 0x80) continue;
    const u8 last = bound.bytes[size - 1];
    if (is_upper && (is_utf8 ? last == 0x7f || last == 0xbf : last == 0xff)) continue;
    bytes.resize(size);
    if (is_upper) bytes.back() = static_cast<char>(last + 1);
    return bytes;
  }
  return std::nullopt;
}

std::string page_count(PageType type, Encoding encoding, u32 count) {
  return ThriftStruct().add_i32(1, type).add_i32(2, encoding).add_i32(3, count).encoded();
}

}  // namespace

std::string page_header(const PageSummary& page, u64 compressed_bytes) {
  if (std::max(page.bytes, compressed_bytes) > u64{std::numeric_limits<i32>::max()}) {
    fail(ErrorKind::unsupported, "a page takes 2 GiB or more");
  }
  ThriftStruct details;
  details.add_i32(1, page.count).add_i32(2, page.encoding);
  const bool is_data = page.type == PageType::data_page;
  if (is_data) details.add_i32(3, Encoding::rle).add_i32(4, Encoding::rle);
  ThriftStruct header;
  header.add_i32(1, page.type).add_i32(2, page.bytes).add_i32(3, compressed_bytes);
  return header.add_struct(is_data ? 5 : 7, details).encoded();
}

ParquetMetadata::ParquetMetadata(const FileSinkRequest& request) : request_(request) {
  std::string_view file = request.empty_file;
  u32 size = 0;
  expect(file.size() > sizeof(size) + magic.size() && file.ends_with(magic), "a file is Parquet");
  file.remove_suffix(magic.size());
  std::memcpy(&size, &file[file.size() - sizeof(size)], sizeof(size));
  file.remove_suffix(sizeof(size));
  expect(size <= file.size(), "a footer lies in its file");
  const std::string_view footer = file.substr(file.size() - size);
  parquet::ThriftReader reader({reinterpret_cast<const u8*>(footer.data()), footer.size()});
  reader.read_struct(WireType::structure, [&](i32 id, WireType type) {
    const std::size_t start = reader.position();
    if (id == 2) {
      read_schema(reader, type);
    } else {
      reader.skip(type);
    }
    fields_[id] = {type, footer.substr(start, reader.position() - start)};
  });
  expect(leaves_.size() == request.leaves.size(), "a schema has the sink's leaves");
}

void ParquetMetadata::read_schema(parquet::ThriftReader& reader, WireType list) {
  std::vector<std::string> path;
  std::vector<i32> children_left;
  reader.read_list(list, [&](WireType element) {
    LeafSchema leaf;
    std::string name;
    i32 children = 0;
    bool is_required = false;
    reader.read_struct(element, [&](i32 id, WireType type) {
      switch (id) {
        case 1: leaf.physical = static_cast<parquet::PhysicalType>(reader.read_i32(type)); break;
        case 2: leaf.length = static_cast<u32>(reader.read_i32(type)); break;
        case 3: is_required = reader.read_i32(type) == 0; break;
        case 4: name = reader.read_binary(type); break;
        case 5: children = reader.read_i32(type); break;
        default: reader.skip(type);
      }
    });
    if (is_required && !path.empty()) fail(ErrorKind::unsupported, "a column is required");
    path.push_back(std::move(name));
    children_left.push_back(children);
    if (children > 0) return;
    leaf.path.assign(path.begin() + 1, path.end());
    leaves_.push_back(std::move(leaf));
    do {
      path.pop_back();
      children_left.pop_back();
    } while (!path.empty() && --children_left.back() == 0);
  });
}

ThriftStruct ParquetMetadata::statistics(const Leaf& leaf, bool is_utf8, u64 nulls,
                                         std::span<const Bound> bounds) const {
  ThriftStruct stated;
  if (request_.states_null_count) stated.add_i64(3, nulls);
  if (bounds.empty() || !bounds[0].exists) return stated;
  // Polars, too, counts only these.
  if (request_.states_distinct_count && leaf.kind == Leaf::Kind::boolean) {
    stated.add_i64(4, bounds[0].bytes[0] == bounds[1].bytes[0] ? 1 : 2);
  }
  const auto least = stated_bound(bounds[0], false, leaf.has_floats(), is_utf8);
  const auto greatest = stated_bound(bounds[1], true, leaf.has_floats(), is_utf8);
  if (!least || !greatest) return stated;
  if (request_.states_max) stated.add_binary(5, *greatest);
  if (request_.states_min) stated.add_binary(6, *least);
  if (request_.states_max) stated.add_bool(7, is_exact(bounds[1]));
  if (request_.states_min) stated.add_bool(8, is_exact(bounds[0]));
  return stated;
}

ThriftStruct ParquetMetadata::column(const LeafSchema& leaf, const ChunkSummary& chunk,
                                     u64 offset) const {
  const bool has_dictionary = chunk.dictionary_bytes > 0;
  std::string encodings =
      ThriftStruct::number(Encoding::plain) + ThriftStruct::number(Encoding::rle);
  std::string pages;
  if (has_dictionary) {
    encodings += ThriftStruct::number(Encoding::rle_dictionary);
    pages = page_count(PageType::dictionary_page, Encoding::plain, 1);
  }
  pages +=
      page_count(PageType::data_page, has_dictionary ? Encoding::rle_dictionary : Encoding::plain,
                 chunk.data_pages);
  std::string path;
  for (const std::string& name : leaf.path) path += ThriftStruct::binary(name);

  ThriftStruct column;
  column.add_i32(1, leaf.physical)
      .add_list(2, WireType::int32, has_dictionary ? 3 : 2, encodings)
      .add_list(3, WireType::binary, leaf.path.size(), path)
      .add_i32(4, codec_for(request_.compression))
      .add_i64(5, chunk.slots)
      .add_i64(6, chunk.bytes)
      .add_i64(7, chunk.compressed_bytes)
      .add_i64(9, offset + chunk.dictionary_bytes);
  if (has_dictionary) column.add_i64(11, offset);
  if (chunk.statistics.encoded().size() > 1) column.add_struct(12, chunk.statistics);
  column.add_list(13, WireType::structure, has_dictionary ? 2 : 1, pages);
  if (leaf.physical == parquet::PhysicalType::byte_array) {
    column.add_struct(16, ThriftStruct().add_i64(1, chunk.text_bytes));
  }
  return column;
}

std::string ParquetMetadata::row_group(const std::vector<ChunkSummary>& chunks, i64 rows,
                                       u64 offset) const {
  std::string columns;
  u64 bytes = 0;
  u64 compressed_bytes = 0;
  for (std::size_t i = 0; i < chunks.size(); ++i) {
    const ThriftStruct details = column(leaves_[i], chunks[i], offset + compressed_bytes);
    columns += ThriftStruct().add_i64(2, 0).add_struct(3, details).encoded();
    bytes += chunks[i].bytes;
    compressed_bytes += chunks[i].compressed_bytes;
  }
  return ThriftStruct()
      .add_list(1, WireType::structure, chunks.size(), columns)
      .add_i64(2, bytes)
      .add_i64(3, rows)
      .add_i64(5, offset)
      .add_i64(6, compressed_bytes)
      .encoded();
}

std::string ParquetMetadata::footer(const FileIndex& index) const {
  ThriftStruct file;
  const auto copy = [&](i32 id) {
    const auto found = fields_.find(id);
    if (found != fields_.end()) file.add(id, found->second.first, found->second.second);
  };
  copy(1);  // version
  copy(2);  // schema
  file.add_i64(3, index.rows).add_list(4, WireType::structure, index.groups, index.entries);
  copy(5);  // key_value_metadata
  file.add_binary(6, request_.writer);
  copy(7);  // column_orders
  std::string bytes = file.encoded();
  if (bytes.size() > u64{std::numeric_limits<i32>::max()}) {
    fail(ErrorKind::compute, "the footer of ", request_.target,
         " would take 2 GiB or more; use larger row groups, or several files");
  }
  return bytes.append(little_endian(static_cast<u32>(bytes.size()))).append(magic);
}

}  // namespace headrace::writing
