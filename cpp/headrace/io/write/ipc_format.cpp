// Arrow IPC files. Each group is a record batch, whose buffers the device makes and compresses.
#include <algorithm>
#include <limits>
#include <utility>

#include "headrace/compute/gather.hpp"
#include "headrace/compute/primitives.hpp"
#include "headrace/io/write/compression.hpp"
#include "headrace/io/write/ipc_metadata.hpp"
#include "headrace/io/write/survey.hpp"

namespace headrace::writing {
namespace {

using Compression = FileSinkRequest::Compression;

// Independent blocks of up to 4 MiB, without checksums.
constexpr std::string_view lz4_frame_header = "\x04\x22\x4d\x18\x60\x70\x73";
constexpr u64 lz4_block_bytes = u64{1} << 20;

// One of Arrow's arrays.
struct Node {
  Column column;
  SinkLeaf::Meaning meaning = SinkLeaf::Meaning::itself;
  Buffer offsets{};  // Of a List's items, or of long strings.
  // Copies on the host of one u64 each.
  Buffer valid_count{};
  Buffer text_bytes{};
};

u64 number_in(const Buffer& copy, u64 otherwise) {
  return copy.empty() ? otherwise : *copy.as<u64>();
}

// Queues what the host must know of a flat column.
Task<Node> measure(Context& context, Workspace& workspace, Column column) {
  const i64 rows = column.size;
  const bool has_text = holds_views(column.type) && !is_nested(column.type);
  co_await context.reserve(workspace, selection_reservation(rows, rows) +
                                          sum_reservation(rows + 1) +
                                          column_reservation(column.type, rows));
  Node node{column};
  if (column.is_nullable()) {
    node.valid_count = workspace.download(select_marked(workspace, column.validity, rows).count);
  }
  if (has_text) {
    node.offsets = workspace.allocate_array<u64>(rows + 1);
    launch(workspace.stream(), write_arrow_views_kernel, rows + 1,
           {column.view(), node.offsets.as<u64>(), static_cast<u32>(rows), nullptr, nullptr});
    exclusive_sum(workspace, node.offsets);
    node.text_bytes = workspace.download(node.offsets.slice(rows * sizeof(u64), sizeof(u64)));
  } else if (column.is_nullable() && !is_nested(column.type)) {
    // What a null holds is undefined, and must not reach the file.
    node.column.data = workspace.allocate(column.data.size());
    copy_rows(workspace.stream(), column.view(), width_of(column.type), rows,
              {node.column.data.data(), nullptr});
  }
  co_return node;
}

// NOLINTNEXTLINE(misc-no-recursion): types nest to a bounded depth.
Task<> add_nodes(Context& context, Workspace& workspace, Column column,
                 std::span<const SinkLeaf>& leaves, std::vector<Node>& nodes) {
  Node node = co_await measure(context, workspace, column);
  ItemCounts counts{{}, column.size};
  if (!is_nested(column.type)) {
    node.meaning = leaves.front().meaning;
    leaves = leaves.subspan(1);
  } else if (column.type.id != TypeId::structure) {
    counts = co_await count_items(context, workspace, column, static_cast<u32>(column.type.length));
    if (column.type.id == TypeId::list) node.offsets = counts.starts;
  }
  nodes.push_back(std::move(node));
  for (u32 field = 0; field < column.type.children.size(); ++field) {
    co_await context.reserve(workspace, pick_reservation(column, field, counts.total));
    Column items = pick_items(workspace, column, counts, field);
    co_await add_nodes(context, workspace, std::move(items), leaves, nodes);
  }
}

// The uncompressed buffers of all record batches. Until they are written to the file, their offsets
// count from the start of the first.
class Buffers {
 public:
  void add(const Node& node, RecordBatch& batch) {
    const Column& column = node.column;
    const auto rows = static_cast<u32>(column.size);
    const u64 nulls = rows - number_in(node.valid_count, rows);
    batch.nodes.insert(batch.nodes.end(), {rows, column.type.id == TypeId::null ? rows : nulls});
    if (column.type.id == TypeId::null) return;
    const Leaf validity{column.validity.data(), nullptr, nullptr, 1, 1, Leaf::Kind::boolean};
    add_values(batch, validity, rows, nulls == 0 ? 0 : divide_up(rows, 8U));
    if (column.type.id == TypeId::list) {
      start(batch, node.offsets.size());
      assembly_.add(DeviceBytes{node.offsets.data(), node.offsets.size()});
    }
    if (is_nested(column.type)) return;
    if (holds_views(column.type)) {
      add_views(node, batch);
      return;
    }
    Leaf leaf = leaf_of(column, node.meaning);
    if (column.type.id == TypeId::decimal) leaf.plain_width = sizeof(i128);
    if (leaf.kind == Leaf::Kind::half) leaf.plain_width = sizeof(u16);
    add_values(
        batch, leaf, rows,
        leaf.kind == Leaf::Kind::boolean ? divide_up(rows, 8U) : u64{rows} * leaf.plain_width);
  }

  Task<Buffer> write(Context& context, Workspace& workspace) {
    co_await context.reserve(workspace, assembly_.reservation());
    Buffer bytes = assembly_.build(workspace);
    for (const Views& views : views_) {
      const Column& column = views.node->column;
      launch(workspace.stream(), write_arrow_views_kernel, column.size,
             {column.view(), views.node->offsets.as<u64>(), static_cast<u32>(column.size),
              bytes.data() + views.offset, bytes.data() + views.text_offset});
    }
    workspace.release_reservation();
    co_await context.finish(workspace);
    co_return bytes;
  }

 private:
  struct Views {
    const Node* node;
    u64 offset;
    u64 text_offset;
  };

  void start(RecordBatch& batch, u64 bytes) {
    assembly_.skip(round_up(assembly_.size(), sizeof(StringView)) - assembly_.size());
    batch.buffers.insert(batch.buffers.end(), {assembly_.size(), bytes});
  }

  void add_values(RecordBatch& batch, const Leaf& leaf, u32 rows, u64 bytes) {
    start(batch, bytes);
    assembly_.add(leaf, {}, 0, rows, bytes);
  }

  void add_views(const Node& node, RecordBatch& batch) {
    const u64 text_bytes = number_in(node.text_bytes, 0);
    if (text_bytes > u64{std::numeric_limits<i32>::max()}) {
      fail(ErrorKind::unsupported, "a record batch has 2 GiB of strings in a column");
    }
    start(batch, node.column.data.size());
    const u64 offset = assembly_.skip(node.column.data.size());
    if (text_bytes > 0) start(batch, text_bytes);
    views_.push_back({&node, offset, assembly_.skip(text_bytes)});
    batch.variadic_counts.push_back(text_bytes > 0 ? 1 : 0);
  }

  Assembly assembly_;
  std::vector<Views> views_;
};

Task<Buffer> write_buffers(Context& context, Workspace& workspace, Chunk chunk,
                           const FileSinkRequest& request, std::vector<RecordBatch>& batches) {
  std::vector<std::vector<Node>> nodes;
  i64 start = 0;
  for (const RecordBatch& batch : batches) {
    std::span<const SinkLeaf> leaves = request.leaves;
    std::vector<Node>& own = nodes.emplace_back();
    for (const Column& column : chunk.columns) {
      Column part = column.slice(start, batch.rows);
      co_await add_nodes(context, workspace, std::move(part), leaves, own);
    }
    start += batch.rows;
  }
  workspace.release_reservation();
  co_await context.finish(workspace);
  Buffers buffers;
  for (std::size_t i = 0; i < batches.size(); ++i) {
    for (const Node& node : nodes[i]) buffers.add(node, batches[i]);
  }
  Buffer bytes = co_await buffers.write(context, workspace);
  co_return bytes;
}

class IpcFormat final : public FileFormat {
 public:
  explicit IpcFormat(const FileSinkRequest& request) : request_(request) {}

  [[nodiscard]] std::string head() const override { return ipc_head(request_.empty_file); }
  [[nodiscard]] std::string tail(const FileIndex& index) const override {
    return ipc_tail(request_.empty_file, index);
  }

  Task<EncodedBatch> encode(Context& context, Workspace& workspace, Chunk chunk,
                            std::vector<i64> group_rows) const override {
    std::vector<RecordBatch> batches;
    batches.reserve(group_rows.size());
    for (const i64 rows : group_rows) batches.push_back({rows});
    Pieces pieces;
    pieces.storage =
        co_await write_buffers(context, workspace, std::move(chunk), request_, batches);
    for (const RecordBatch& batch : batches) {
      for (std::size_t i = 0; i < batch.buffers.size(); i += 2) {
        const u64 bytes = batch.buffers[i + 1];
        for (u64 at = 0; at < bytes; at += piece_bytes(bytes)) {
          pieces.each.push_back({pieces.storage.data() + batch.buffers[i] + at,
                                 std::min(piece_bytes(bytes), bytes - at)});
        }
      }
    }
    pieces = co_await compress(context, workspace, request_.compression, std::move(pieces));

    Assembly file;
    EncodedBatch encoded;
    const DeviceBytes* next = pieces.each.data();
    for (RecordBatch& batch : batches) {
      // The message comes first, and tells where the body's buffers are.
      Assembly dry_run;
      const DeviceBytes* first = next;
      RecordBatch placed = add_body(dry_run, batch, first);
      const std::string message = ipc_message(placed, request_.compression);
      file.add(message);
      add_body(file, batch, next);
      encoded.groups.push_back({message.size() + placed.body_bytes,
                                [size = message.size(), body = placed.body_bytes](u64 offset) {
                                  return ipc_block(offset, size, body);
                                }});
    }
    encoded.bytes = co_await assemble(context, workspace, file);
    co_return encoded;
  }

 private:
  [[nodiscard]] u64 piece_bytes(u64 buffer_bytes) const {
    return request_.compression == Compression::lz4 ? lz4_block_bytes : buffer_bytes;
  }

  void add_buffer(Assembly& file, u64 bytes, const DeviceBytes*& next) const {
    const bool is_framed = request_.compression == Compression::lz4;
    if (request_.compression != Compression::none) file.add(little_endian(bytes));
    if (is_framed) file.add(lz4_frame_header);
    for (u64 at = 0; at < bytes; at += piece_bytes(bytes)) {
      if (is_framed) file.add(little_endian(static_cast<u32>(next->size)));
      file.add(*next++);
    }
    if (is_framed) file.add(little_endian(u32{0}));
  }

  RecordBatch add_body(Assembly& file, RecordBatch batch, const DeviceBytes*& next) const {
    const u64 body = file.size();
    for (std::size_t i = 0; i < batch.buffers.size(); i += 2) {
      const u64 start = file.size();
      if (batch.buffers[i + 1] > 0) add_buffer(file, batch.buffers[i + 1], next);
      batch.buffers[i] = start - body;
      batch.buffers[i + 1] = file.size() - start;
      file.add(std::string(round_up(file.size(), ipc_alignment) - file.size(), '\0'));
    }
    batch.body_bytes = file.size() - body;
    return batch;
  }

  const FileSinkRequest& request_;
};

}  // namespace

std::unique_ptr<FileFormat> ipc_format(const FileSinkRequest& request) {
  return std::make_unique<IpcFormat>(request);
}

}  // namespace headrace::writing
