#include "headrace/io/write/ipc_metadata.hpp"

#include <cstring>

namespace headrace::writing {
namespace {

constexpr std::string_view magic = "ARROW1";
constexpr std::size_t padded_magic_bytes = 8;
constexpr std::string_view continuation = "\xff\xff\xff\xff";
constexpr std::size_t prefix_bytes = 8;  // The continuation and a length.
constexpr u64 metadata_v5 = 4;
constexpr u64 record_batch_header = 3;

// A FlatBuffer that is written from its root onwards. Every field has eight bytes to itself.
class FlatBuffer {
 public:
  static constexpr std::size_t root = 0;
  static constexpr std::size_t field_bytes = 8;

  // Adds a table that `link` leads to, with all its fields but the `absent` one. Returns where the
  // first is.
  std::size_t add_table(std::size_t link, const std::vector<u64>& fields, int absent = -1) {
    const std::size_t vtable = bytes.size();
    bytes += little_endian(static_cast<u16>(4 + (2 * fields.size())));
    bytes += little_endian(static_cast<u16>(4 + (field_bytes * fields.size())));
    for (int i = 0; i < std::ssize(fields); ++i) {
      bytes += little_endian(static_cast<u16>(i == absent ? 0 : 4 + (field_bytes * i)));
    }
    begin(link);
    bytes += little_endian(static_cast<u32>(bytes.size() - vtable));
    for (const u64 field : fields) bytes += little_endian(field);
    return bytes.size() - (field_bytes * fields.size());
  }

  void add_vector(std::size_t link, u64 count, std::string_view elements) {
    begin(link);
    bytes.append(little_endian(static_cast<u32>(count))).append(elements);
  }

  void add_vector(std::size_t link, const std::vector<u64>& words, std::size_t words_each) {
    add_vector(link, words.size() / words_each,
               {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(u64)});
  }

  void point(std::size_t link, std::size_t target) {
    bytes.replace(link, sizeof(u32), little_endian(static_cast<u32>(target - link)));
  }

  std::string bytes = std::string(sizeof(u32), '\0');

 private:
  // Tables and vectors start with four bytes, after which they are aligned.
  void begin(std::size_t link) {
    bytes.resize(round_up(bytes.size() + sizeof(u32), field_bytes) - sizeof(u32));
    point(link, bytes.size());
  }
};

template <class T>
T load(std::string_view bytes, std::size_t position) {
  expect(position <= bytes.size() && sizeof(T) <= bytes.size() - position, "a file is Arrow's");
  T value;
  std::memcpy(&value, &bytes[position], sizeof(T));
  return value;
}

std::string_view footer_of(std::string_view file) {
  const std::size_t end = file.size() - magic.size() - sizeof(u32);
  const auto size = load<u32>(file, end);
  return file.substr(end - size, size);
}

// `before` bytes precede it since the last aligned place.
std::string encapsulated(std::string message, std::size_t before) {
  message.resize(round_up(before + prefix_bytes + message.size(), ipc_alignment) - before -
                 prefix_bytes);
  return std::string(continuation) + little_endian(static_cast<u32>(message.size())) + message;
}

}  // namespace

std::string ipc_head(std::string_view empty_file) {
  const std::size_t stream_bytes = footer_of(empty_file).data() - empty_file.data();
  std::string_view schema =
      empty_file.substr(padded_magic_bytes, stream_bytes - padded_magic_bytes - prefix_bytes);
  // Some versions of Polars leave the prefix out.
  if (schema.starts_with(continuation)) schema = schema.substr(prefix_bytes, load<u32>(schema, 4));
  return std::string(empty_file.substr(0, padded_magic_bytes)) +
         encapsulated(std::string(schema), padded_magic_bytes);
}

std::string ipc_message(const RecordBatch& batch, FileSinkRequest::Compression compression) {
  constexpr std::size_t field = FlatBuffer::field_bytes;
  const bool is_compressed = compression != FileSinkRequest::Compression::none;
  FlatBuffer message;
  const std::size_t outer =
      message.add_table(FlatBuffer::root, {metadata_v5, record_batch_header, 0, batch.body_bytes});
  const std::size_t inner = message.add_table(
      outer + (2 * field), {static_cast<u64>(batch.rows), 0, 0, 0, 0}, is_compressed ? -1 : 3);
  message.add_vector(inner + field, batch.nodes, 2);
  message.add_vector(inner + (2 * field), batch.buffers, 2);
  if (is_compressed) {
    message.add_table(inner + (3 * field), {compression == FileSinkRequest::Compression::zstd});
  }
  message.add_vector(inner + (4 * field), batch.variadic_counts, 1);
  return encapsulated(std::move(message.bytes), 0);
}

std::string ipc_block(u64 offset, u64 message_bytes, u64 body_bytes) {
  return little_endian(offset) + little_endian(message_bytes) + little_endian(body_bytes);
}

// The empty file's footer comes along whole, and the new one points to the schema in it.
std::string ipc_tail(std::string_view empty_file, const FileIndex& index) {
  constexpr std::size_t field = FlatBuffer::field_bytes;
  const std::string_view empty = footer_of(empty_file);
  const std::size_t table = load<u32>(empty, 0);
  const std::size_t link = table + load<u16>(empty, table - load<i32>(empty, table) + 6);

  FlatBuffer footer;
  const std::size_t fields = footer.add_table(FlatBuffer::root, {metadata_v5, 0, 0, 0});
  footer.add_vector(fields + (2 * field), 0, {});
  footer.add_vector(fields + (3 * field), index.groups, index.entries);
  footer.point(fields + field, footer.bytes.size() + link + load<u32>(empty, link));
  footer.bytes += empty;
  return std::string(continuation) + little_endian(u32{0}) + footer.bytes +
         little_endian(static_cast<u32>(footer.bytes.size())) + std::string(magic);
}

}  // namespace headrace::writing
