#include "headrace/io/parquet/layout.hpp"

#include <map>
#include <string>

#include "headrace/io/cache/keys.hpp"
#include "headrace/io/parquet/shape.hpp"

namespace headrace::parquet {
namespace {

// Empty if all columns are plain.
std::string layout_key(const std::vector<ColumnType>& types) {
  std::string key;
  for (std::size_t column = 0; column < types.size(); ++column) {
    const ColumnType& type = types[column];
    if (type.form != Form::plain) key += key_of(column, type.form);
    if (type.cast) key += key_of(type.cast->from, type.cast->is_from_half);
    if (type.shape) add_to_key(key, type.shape->key);
  }
  return key;
}

Schema layout_of(const Schema& schema, const std::vector<ColumnType>& types) {
  Schema layout = schema;
  for (std::size_t column = 0; column < types.size(); ++column) {
    const ColumnType& type = types[column];
    if (type.form == Form::plain) continue;
    layout[column].type = type.cast ? type.cast->from : DataType{TypeId::null};
    if (!type.shape) continue;
    for (const ShapeLeaf& leaf : type.shape->leaves) {
      layout.push_back({schema[column].name, leaf.decoded});
    }
  }
  return layout;
}

}  // namespace

Layouts::Layouts(const Schema& schema, Catalog& catalog) {
  std::map<std::string, u32> numbers;
  for (std::vector<ColumnType>& types : catalog.types) {
    const auto [found, is_new] = numbers.emplace(layout_key(types), layouts_.size());
    if (is_new) layouts_.push_back(layout_of(schema, types));
    layout_of_file_.push_back(found->second);
    for (std::size_t column = 0; column < std::min(schema.size(), types.size()); ++column) {
      if (const auto shape = types[column].shape) {
        for (const ShapeLeaf& leaf : shape->leaves) types.push_back(leaf.type);
      }
    }
  }
  for (GroupRows& group : catalog.groups) {
    for (std::size_t column = 0; column < schema.size(); ++column) {
      if (const auto leaves = group.chunks[column].leaves) {
        group.chunks.insert(group.chunks.end(), leaves->begin(), leaves->end());
      }
    }
  }
}

}  // namespace headrace::parquet
