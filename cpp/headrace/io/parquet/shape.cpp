#include "headrace/io/parquet/shape.hpp"

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <utility>

#include "headrace/column/item_layout.hpp"
#include "headrace/column/nested_import.hpp"
#include "headrace/io/cache/keys.hpp"
#include "headrace/io/parquet/differences.hpp"

namespace headrace::parquet {
namespace {

using Kind = NodeLayout::Kind;
using Note = Annotation::Kind;
using Columns = std::vector<const SchemaColumn*>;

constexpr std::size_t no_leaf = ~std::size_t{0};

// What holds for everything inside a node.
struct Inside {
  LeafLevels levels;
  u32 nesting = 0;
};

ShapeNode null_node(const Inside& inside, const DataType& type) {
  const auto width = static_cast<u8>(holds_views(type) ? 0 : item_width(type));
  return {{Kind::leaf, inside.levels.depth, unreached_level, width}, no_leaf};
}

class ShapeResolver {
 public:
  ShapeResolver(const FileSchema& schema, const SchemaColumn& column, TypeFindings& findings)
      : schema_(schema), first_leaf_(column.first_leaf), findings_(findings) {}

  // A column with its repetition. One that is repeated is a list of itself, and never null.
  ShapeNode field(const SchemaColumn& column, const ArrowField* hint, const DataType& expected,
                  Inside inside) {
    if (column.optional) ++inside.levels.greatest_definition;
    if (!column.repeated) return value(column, hint, expected, inside);
    if (column.annotation.kind == Note::map) unsupported("it has a repeated map");
    findings_.needs_known_rules = true;  // Polars 1 reads it with one level too many.
    return list(hint, expected, inside, [&](auto* item_hint, auto& type, const Inside& within) {
      return column.is_group ? record(column, item_hint, type, within)
                             : leaf(column, item_hint, type, within);
    });
  }

  std::vector<ShapeLeaf> take_leaves() { return std::move(leaves_); }

 private:
  ShapeNode value(const SchemaColumn& column, const ArrowField* hint, const DataType& expected,
                  const Inside& inside) {
    if (!column.is_group) return leaf(column, hint, expected, inside);
    const Note note = column.annotation.kind;
    if (note != Note::list && note != Note::map) return record(column, hint, expected, inside);
    const Columns children = schema_.children_of(column);
    if (children.size() != 1 || !children.front()->repeated) {
      unsupported("a list or a map does not have one repeated child");
    }
    return list(hint, expected, inside, [&](auto* item_hint, auto& type, const Inside& within) {
      return note == Note::map ? entry(column, *children.front(), item_hint, type, within)
                               : element(column, *children.front(), item_hint, type, within);
    });
  }

  // In the standard layout the repeated group only wraps the element. In the older ones that the
  // specification lists, it is the element.
  ShapeNode element(const SchemaColumn& owner, const SchemaColumn& repeated, const ArrowField* hint,
                    const DataType& expected, const Inside& inside) {
    if (!repeated.is_group) return leaf(repeated, hint, expected, inside);
    const Columns children = schema_.children_of(repeated);
    const bool repeats_again = children.size() == 1 && children.front()->repeated;
    if (repeated.annotation.kind == Note::map && owner.annotation.kind != Note::map) {
      unsupported("it has a repeated map");
    }
    if (repeats_again && repeated.annotation.kind == Note::list) {
      return value(repeated, hint, expected, inside);
    }
    if (children.size() != 1 || repeats_again || repeated.name == "array" ||
        repeated.name == join_text(owner.name, "_tuple")) {
      return record(repeated, hint, expected, inside);
    }
    return field(*children.front(), hint, expected, inside);
  }

  // Writers name a key and a value as they like. A map without values is a list of its keys.
  ShapeNode entry(const SchemaColumn& owner, const SchemaColumn& repeated, const ArrowField* hint,
                  const DataType& expected, const Inside& inside) {
    const Columns parts = schema_.children_of(repeated);
    if (parts.empty() || parts.size() > 2) unsupported("a map has not one key and one value");
    findings_.peculiarities += key_of(std::string("map"), parts[0]->optional, parts[0]->repeated);
    if (parts.size() == 1) return element(owner, repeated, hint, expected, inside);
    if (expected.id != TypeId::structure || expected.children.size() != parts.size() ||
        (hint != nullptr && hint->children.size() != parts.size())) {
      unsupported("it has a map where the scan has another type");
    }
    ShapeNode node = group(Kind::structure, inside);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      add_to_key(findings_.peculiarities, std::string(parts[i]->name));
      node.children.push_back(field(*parts[i], hint != nullptr ? &hint->children[i] : nullptr,
                                    expected.children[i], deeper(inside)));
    }
    node.leaf = node.children.front().leaf;
    return node;
  }

  template <class ResolveItem>
  ShapeNode list(const ArrowField* hint, const DataType& expected, const Inside& inside,
                 const ResolveItem& resolve_item) {
    if (hint != nullptr && (hint->nesting != Nesting::list || hint->children.size() != 1)) {
      unsupported("its Parquet and Arrow types disagree");
    }
    ShapeNode node = group(Kind::list, inside);
    const i32 length = node.layout.length = hint != nullptr ? hint->length : -1;
    if (length < 0 && expected.id != TypeId::list) mismatch("List", expected);
    if (length >= 0 && (expected.id != TypeId::array || expected.length != length)) {
      mismatch(join_text("Array(", length, ')'), expected);
    }
    Inside within = deeper(inside);
    LeafLevels& levels = within.levels;
    levels.element_levels[++levels.depth] = ++levels.greatest_definition;
    node.children.push_back(resolve_item(hint != nullptr ? hint->children.data() : nullptr,
                                         expected.children.at(0), within));
    node.leaf = node.children.front().leaf;
    return node;
  }

  ShapeNode record(const SchemaColumn& column, const ArrowField* hint, const DataType& expected,
                   const Inside& inside) {
    const Columns fields = schema_.children_of(column);
    if (hint != nullptr &&
        (hint->nesting != Nesting::structure ||
         !std::ranges::equal(hint->children, fields, {}, &ArrowField::name, &SchemaColumn::name))) {
      unsupported("its Parquet and Arrow types disagree");
    }
    if (fields.empty()) unsupported("it has a group without columns");
    if (expected.id != TypeId::structure) mismatch("Struct", expected);
    std::unordered_map<std::string_view, std::size_t> unread;
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (!unread.emplace(fields[i]->name, i).second) unsupported("two fields share a name");
    }
    ShapeNode node = group(Kind::structure, inside);
    for (std::size_t i = 0; i < expected.children.size(); ++i) {
      const auto found = unread.extract(expected.names[i]);
      if (found.empty()) {
        findings_.differences.emplace(Difference::missing_field,
                                      "a struct lacks the field '" + expected.names[i] + "'");
        node.children.push_back(null_node(inside, expected.children[i]));
        continue;
      }
      const std::size_t place = found.mapped();
      node.children.push_back(field(*fields[place],
                                    hint != nullptr ? &hint->children[place] : nullptr,
                                    expected.children[i], deeper(inside)));
      node.leaf = std::min(node.leaf, node.children.back().leaf);
    }
    for (const SchemaColumn* other : fields) {
      if (unread.contains(other->name))
        add_to_key(findings_.extra_fields, std::string(other->name));
    }
    if (node.leaf == no_leaf) unsupported("a struct has none of the scan's fields");
    for (ShapeNode& child : node.children) {
      if (child.leaf == no_leaf) child.leaf = node.leaf;
    }
    return node;
  }

  ShapeNode leaf(const SchemaColumn& column, const ArrowField* hint, const DataType& expected,
                 const Inside& inside) {
    ShapeLeaf leaf{resolve_primitive(column, hint, expected, findings_), expected,
                   column.first_leaf - first_leaf_};
    ShapeNode node = null_node(inside, expected);
    node.leaf = leaves_.size();
    leaf.type.levels = inside.levels;
    if (leaf.type.form == Form::absent || expected.id == TypeId::null) {
      leaf.type.form = Form::levels;
      leaf.decoded = {TypeId::null};
    } else {
      leaf.type.form = Form::leaf;
      node.layout.valid_level = inside.levels.greatest_definition;
      if (leaf.type.cast) leaf.decoded = leaf.type.cast->from;
      // As an item, a Decimal is always wide.
      if (expected.id == TypeId::decimal) leaf.decoded.precision = narrow_decimal_digits + 1;
      leaf.type.format.output_width = static_cast<u8>(width_of(leaf.decoded));
    }
    leaves_.push_back(std::move(leaf));
    return node;
  }

  static ShapeNode group(Kind kind, const Inside& inside) {
    return {{kind, inside.levels.depth, inside.levels.greatest_definition}, no_leaf};
  }

  static Inside deeper(Inside inside) {
    if (++inside.nesting > most_nesting) unsupported("it is nested more than 16 deep");
    return inside;
  }

  const FileSchema& schema_;
  std::size_t first_leaf_;
  TypeFindings& findings_;
  std::vector<ShapeLeaf> leaves_;
};

void sum_up(const ShapeNode& node, Kind parent, Shape& shape) {
  ShapeLeaf& leaf = shape.leaves[node.leaf];
  SlotBytes& bytes = node.layout.depth == 0 ? leaf.per_row : leaf.per_entry;
  if (parent == Kind::list && node.layout.width > 0) {
    bytes.assembled += 1 + node.layout.width;
  } else {
    bytes.assembled += (parent == Kind::leaf ? 0 : item_entry_bytes) + node.layout.width;
    bytes.scratch += sizeof(u64);
  }
  if (node.layout.kind != Kind::leaf) bytes.scratch += sizeof(u64) + sizeof(u32);
  shape.key += key_of(node.layout, node.leaf, node.children.size());
  for (const ShapeNode& child : node.children) sum_up(child, node.layout.kind, shape);
}

}  // namespace

Shape resolve_shape(const FileSchema& schema, const SchemaColumn& column, const ArrowField* field,
                    const DataType& expected, TypeFindings& findings) {
  ShapeResolver resolver(schema, column, findings);
  Shape shape;
  shape.root = resolver.field(column, field, expected, {});
  shape.leaves = resolver.take_leaves();
  sum_up(shape.root, Kind::leaf, shape);
  for (const ShapeLeaf& leaf : shape.leaves) {
    shape.key +=
        key_of(leaf.type.levels, leaf.decoded, leaf.type.cast && leaf.type.cast->is_from_half);
  }
  return shape;
}

u64 assembled_bytes(const ShapeLeaf& leaf, const ColumnChunk& chunk, const LeafExtent& extent) {
  const auto [rows, entries, page_bytes] = extent;
  const u64 items = (rows * leaf.per_row.assembled) + (entries * leaf.per_entry.assembled);
  if (!holds_views(leaf.decoded)) return items;
  const u64 width = leaf.type.format.stored_width;
  const bool text_is_shared = chunk.uses(Encoding::rle_dictionary) ||
                              chunk.uses(Encoding::plain_dictionary) ||
                              chunk.uses(Encoding::delta_byte_array);
  const u64 shared_text =
      text_is_shared ? entries * (width > 0 ? width : chunk.bytes_per_string) : 0;
  return items + std::max(page_bytes, shared_text);
}

}  // namespace headrace::parquet
