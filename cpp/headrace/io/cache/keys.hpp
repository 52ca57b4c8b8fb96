// The caches' keys: bytes that are equal exactly when the things that they were made of are.
#pragma once

#include <string>
#include <type_traits>
#include <vector>

#include "headrace/io/scan_request.hpp"

namespace headrace {

template <class T>
  requires std::has_unique_object_representations_v<T>
void add_to_key(std::string& key, const T& value) {
  key.append(reinterpret_cast<const char*>(&value), sizeof(T));
}

inline void add_to_key(std::string& key, const std::string& text) {
  add_to_key(key, text.size());
  key += text;
}

inline void add_to_key(std::string& key, const DataType& type) {
  const auto& [id, precision, scale, unit, time_zone, children, names, length] = type;
  add_to_key(key, id);
  add_to_key(key, precision);
  add_to_key(key, scale);
  add_to_key(key, unit);
  add_to_key(key, time_zone);
  add_to_key(key, length);
  add_to_key(key, children.size());
  for (const DataType& child : children) add_to_key(key, child);
  for (const std::string& name : names) add_to_key(key, name);
}

inline void add_to_key(std::string& key, const Field& field) {
  add_to_key(key, field.name);
  add_to_key(key, field.type);
}

inline void add_to_key(std::string& key, const PruningCondition& condition) {
  const auto& [test, column, value, children] = condition;
  add_to_key(key, test);
  add_to_key(key, column);
  add_to_key(key, value);
  add_to_key(key, children.size());
  for (const PruningCondition& child : children) add_to_key(key, child);
}

template <class T>
void add_to_key(std::string& key, const std::vector<T>& values) {
  add_to_key(key, values.size());
  for (const T& value : values) add_to_key(key, value);
}

template <class... Parts>
std::string key_of(const Parts&... parts) {
  std::string key;
  (add_to_key(key, parts), ...);
  return key;
}

}  // namespace headrace
