#include "headrace/codec/container/header.hpp"

#include "headrace/codec/expansion.hpp"

#include "headrace/codec/arguments.hpp"

namespace headrace::codec::container {
namespace {

bool is_chunk_size(u32 bytes) {
  return bytes >= smallest_chunk_bytes && bytes <= largest_chunk_bytes && bytes % alignment == 0;
}

template <class... Parts>
Verdict refuse(Status status, const Parts&... problem) {
  return {status, join_text(problem...)};
}

}  // namespace

void require_valid(const ManagerOptions& options) {
  require(is_chunk_size(options.chunk_bytes), "chunk_bytes is ", options.chunk_bytes,
          ", but must be a multiple of ", alignment, " from ", smallest_chunk_bytes, " to ",
          largest_chunk_bytes);
  require_element_size(options.element_bytes);
}

Header make_header(Method method, const ManagerOptions& options, u64 content_bytes) {
  Header header{};
  header.magic = magic;
  header.version = version;
  header.format = method ? static_cast<u8>(*method) : stored_format;
  header.flags = options.checksums ? has_checksum : 0;
  header.chunk_bytes = options.chunk_bytes;
  header.element_bytes = options.element_bytes;
  header.content_bytes = content_bytes;
  return header;
}

Method method_of(const Header& header) {
  if (header.format == stored_format) return std::nullopt;
  return static_cast<Format>(header.format);
}

ManagerOptions options_of(const Header& header) {
  return {header.chunk_bytes, static_cast<u8>(header.element_bytes), header.flags == has_checksum};
}

u64 largest_container_bytes(const Header& header) {
  return data_offset(header.chunks()) + padded(header.content_bytes);
}

Verdict judge(const Header& header, u64 bytes, u64 most_content_bytes) {
  if (bytes >= sizeof(magic) && header.magic != magic) {
    return refuse(Status::corrupt, "the data is not a Headrace container");
  }
  if (bytes < sizeof(Header)) {
    return refuse(Status::truncated, "the container ends within its header, after ", bytes,
                  " bytes");
  }
  if (header.header_checksum != header.own_checksum()) {
    return refuse(Status::wrong_checksum, "the container's header does not match its checksum");
  }
  if (header.version != version) {
    return refuse(Status::corrupt, "the container has version ", header.version,
                  ", and this release reads only version ", version);
  }
  if (header.format != stored_format && !is_format(header.format)) {
    return refuse(Status::corrupt, "the container has the unknown format ", u32{header.format});
  }
  if (header.flags > has_checksum || !is_chunk_size(header.chunk_bytes) ||
      !is_element_size(header.element_bytes) || header.container_bytes % alignment != 0) {
    return refuse(Status::corrupt, "the container's header has an invalid field");
  }
  if (header.container_bytes > bytes) {
    return refuse(Status::truncated, "the container ends after ", bytes, " of its ",
                  header.container_bytes, " bytes");
  }
  const u64 claimed = header.content_bytes;
  const auto least_data = [&] {
    const Method method = method_of(header);
    return greater(header.chunks() * alignment,
                   claimed / (method ? greatest_expansion(*method) : 1));
  };
  if (claimed > largest_content_bytes || header.container_bytes > largest_container_bytes(header) ||
      header.container_bytes < data_offset(header.chunks()) + least_data()) {
    return refuse(Status::corrupt, "a container of ", header.container_bytes,
                  " bytes cannot hold the ", claimed, " that its header claims");
  }
  if (claimed > most_content_bytes) {
    return refuse(Status::too_large, "the container claims ", claimed,
                  " bytes, which is over the limit of ", most_content_bytes);
  }
  return {};
}

}  // namespace headrace::codec::container
