#include "headrace/column/arrow_export.hpp"

#include <cstring>
#include <memory>

#include "headrace/column/arrow_parts.hpp"
#include "headrace/column/host_buffer.hpp"
#include "headrace/column/string_view.hpp"

namespace headrace {
namespace {

ArrowOwner<ArrowSchema> make_schema(std::string format, std::string name,
                                    std::vector<ArrowOwner<ArrowSchema>> children) {
  auto parts = std::make_unique<ArrowParts<ArrowSchema>>();
  parts->format = std::move(format);
  parts->name = std::move(name);
  parts->children = std::move(children);
  ArrowSchema schema{};
  schema.format = parts->format.c_str();
  schema.name = parts->name.c_str();
  schema.flags = ARROW_FLAG_NULLABLE;
  return hand_over(schema, std::move(parts));
}

ArrowOwner<ArrowSchema> schema_of(const DataType& type, const std::string& name) {
  std::vector<ArrowOwner<ArrowSchema>> children;
  children.reserve(type.children.size());
  for (std::size_t i = 0; i < type.children.size(); ++i) {
    children.push_back(schema_of(type.children[i], type.names.empty() ? "item" : type.names.at(i)));
  }
  return make_schema(arrow_format(type), name, std::move(children));
}

void land_bits(u8* target, std::size_t offset, std::span<const u8> piece) {
  for (std::size_t i = 0; i < piece.size(); i += 8) {
    u64 bytes = 0;
    if (i + 8 <= piece.size()) {
      std::memcpy(&bytes, &piece[i], 8);
    } else {
      std::memcpy(&bytes, &piece[i], piece.size() - i);
    }
    // The product gathers each byte's low bit in its top byte.
    target[(offset + i) / 8] = static_cast<u8>((bytes * 0x0102040810204080U) >> 56);
  }
}

void land_bytes(u8* target, std::size_t offset, std::span<const u8> piece) {
  std::memcpy(target + offset, piece.data(), piece.size());
}

template <class From, class Convert>
auto land_each(Convert convert) {
  return [convert](u8* target, std::size_t offset, std::span<const u8> piece) {
    const auto* from = reinterpret_cast<const From*>(piece.data());
    auto* to = reinterpret_cast<decltype(convert(*from))*>(target) + (offset / sizeof(From));
    for (std::size_t i = 0; i < piece.size() / sizeof(From); ++i) to[i] = convert(from[i]);
  };
}

class ColumnExporter {
 public:
  ColumnExporter(const Column& column, std::vector<Download>& downloads)
      : column_(column), downloads_(downloads) {}

  ArrowOwner<ArrowArray> run() {
    if (column_.type.id == TypeId::null) {
      return make_array(column_.size, column_.size, std::move(parts_));
    }
    const std::size_t bitmap_bytes = divide_up<i64>(column_.size, 8);
    if (column_.validity.empty()) {
      parts_->buffers.push_back(nullptr);
    } else {
      add(column_.validity, bitmap_bytes, land_bits);
    }
    if (column_.type.id == TypeId::boolean) {
      add(column_.data, bitmap_bytes, land_bits);
    } else if (holds_views(column_.type)) {
      add_strings();
    } else if (column_.type.id == TypeId::decimal && width_of(column_.type) == sizeof(i64)) {
      add(column_.data, column_.size * sizeof(i128),
          land_each<i64>([](i64 value) { return i128{value}; }));
    } else {
      add(column_.data, column_.data.size(), land_bytes);
    }
    return make_array(column_.size, column_.validity.empty() ? 0 : -1, std::move(parts_));
  }

 private:
  u8* add_buffer(std::size_t bytes) {
    u8* memory = parts_->memory.emplace_back(allocate_host(bytes)).data();
    parts_->buffers.push_back(memory);
    return memory;
  }

  template <class Land>
  u8* add(const Buffer& source, std::size_t bytes, Land land) {
    u8* target = add_buffer(bytes);
    downloads_.push_back({source.data(), source.size(),
                          [target, land](std::size_t offset, std::span<const u8> piece) {
                            land(target, offset, piece);
                          }});
    return target;
  }

  void add_strings() {
    const Buffer heap = column_.heaps.empty() ? Buffer() : column_.heaps.front();
    const auto origin = reinterpret_cast<u64>(heap.data());
    const auto land_views = land_each<StringView>([origin](StringView view) {
      if (view.is_inline()) return bit_cast<ArrowView>(view);
      const u64 offset = view.rest - origin;
      return ArrowView{view.size, view.prefix, static_cast<u32>(offset / heap_window),
                       static_cast<u32>(offset % heap_window)};
    });
    if (heap.empty()) {
      add(column_.data, column_.data.size(), land_bytes);
    } else {
      add(column_.data, column_.data.size(), land_views);
    }

    const u64 windows = divide_up<u64>(heap.size(), heap_window);
    if (windows > 0) {
      const u8* bytes = add(heap, heap.size(), land_bytes);
      for (u64 i = 1; i < windows; ++i) parts_->buffers.push_back(bytes + (i * heap_window));
    }
    auto* sizes = reinterpret_cast<u64*>(add_buffer(windows * sizeof(u64)));
    for (u64 i = 0; i < windows; ++i) {
      sizes[i] = lesser<u64>(heap.size() - (i * heap_window), 0xffffffffU);
    }
  }

  const Column& column_;
  std::vector<Download>& downloads_;
  std::unique_ptr<ArrowParts<ArrowArray>> parts_ = std::make_unique<ArrowParts<ArrowArray>>();
};

}  // namespace

ArrowExport export_chunk(const Chunk& chunk) {
  ArrowExport result;
  auto parts = std::make_unique<ArrowParts<ArrowArray>>();
  parts->buffers.push_back(nullptr);
  for (const Column& column : chunk.columns) {
    expect(column.is_flat() && column.heaps.size() <= 1, "an exported column is flat and packed");
    parts->children.push_back(ColumnExporter(column, result.downloads).run());
  }
  result.batch = make_array(chunk.rows, 0, std::move(parts));
  return result;
}

ArrowOwner<ArrowSchema> export_schema(const Schema& schema) {
  std::vector<ArrowOwner<ArrowSchema>> fields;
  for (const Field& field : schema) {
    fields.push_back(schema_of(field.type, field.name));
  }
  return make_schema("+s", "", std::move(fields));
}

}  // namespace headrace
