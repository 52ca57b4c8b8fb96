#include "headrace/io/parquet/schema.hpp"

#include <array>
#include <optional>

#include "headrace/io/parquet/errors.hpp"

namespace headrace::parquet {
namespace {

using Kind = Annotation::Kind;

i64 read_ticks_per_second(ThriftReader& reader, WireType time_unit) {
  constexpr std::array<i64, 4> ticks_of_unit{0, 1'000, 1'000'000, 1'000'000'000};
  i64 ticks = 0;
  reader.read_struct(time_unit, [&](i32 id, WireType type) {
    if (id >= 1 && id <= 3) ticks = ticks_of_unit[static_cast<std::size_t>(id)];
    reader.skip(type);
  });
  return ticks;
}

Kind kind_of_logical_type(i32 id) {
  switch (id) {
    case 1: return Kind::string;
    case 2: return Kind::map;
    case 3: return Kind::list;
    case 4:   // ENUM
    case 12:  // JSON
    case 13:  // BSON
    case 14:  // UUID
      return Kind::bytes;
    case 5: return Kind::decimal;
    case 6: return Kind::date;
    case 7: return Kind::time;
    case 8: return Kind::timestamp;
    case 10: return Kind::integer;
    case 11: return Kind::null;
    case 15: return Kind::half;
    default: return Kind::other;
  }
}

Annotation read_logical_type(ThriftReader& reader, WireType logical_type) {
  Annotation result;
  reader.read_struct(logical_type, [&](i32 member, WireType parameters) {
    const Kind kind = result.kind = kind_of_logical_type(member);
    const bool is_temporal = kind == Kind::time || kind == Kind::timestamp;
    reader.read_struct(parameters, [&](i32 id, WireType type) {
      if (kind == Kind::decimal && id == 1) {
        result.scale = reader.read_i32(type);
      } else if (kind == Kind::decimal && id == 2) {
        result.precision = reader.read_i32(type);
      } else if (kind == Kind::integer && id == 1) {
        result.bits = reader.read_i32(type);
      } else if (kind == Kind::integer && id == 2) {
        result.is_signed = ThriftReader::read_bool(type);
      } else if (is_temporal && id == 1) {
        result.adjusted_to_utc = ThriftReader::read_bool(type);
      } else if (is_temporal && id == 2) {
        result.ticks_per_second = read_ticks_per_second(reader, type);
      } else {
        reader.skip(type);
      }
    });
    if (is_temporal && result.ticks_per_second == 0) result.kind = Kind::other;
  });
  return result;
}

Annotation from_converted_type(i32 converted, i32 precision, i32 scale) {
  constexpr i32 uint_8 = 11;
  constexpr i32 int_8 = 15;
  constexpr i32 int_64 = 18;
  if (converted >= uint_8 && converted <= int_64) {
    const i32 bits = 8 << (converted - uint_8) % 4;
    return {.kind = Kind::integer, .bits = bits, .is_signed = converted >= int_8};
  }
  switch (converted) {
    case 0: return {.kind = Kind::string};
    case 1:  // MAP
    case 2:  // MAP_KEY_VALUE
      return {.kind = Kind::map};
    case 3: return {.kind = Kind::list};
    case 4:   // ENUM
    case 19:  // JSON
    case 20:  // BSON
      return {.kind = Kind::bytes};
    case 5: return {.kind = Kind::decimal, .precision = precision, .scale = scale};
    case 6: return {.kind = Kind::date};
    case 7: return {.kind = Kind::time, .ticks_per_second = 1'000};
    case 8: return {.kind = Kind::time, .ticks_per_second = 1'000'000};
    case 9: return {.kind = Kind::timestamp, .ticks_per_second = 1'000};
    case 10: return {.kind = Kind::timestamp, .ticks_per_second = 1'000'000};
    default: return {.kind = Kind::other};
  }
}

struct Element {
  SchemaColumn column;
  i32 children = 0;
  bool has_type = false;
};

Element read_element(ThriftReader& reader, WireType schema_element) {
  Element element;
  SchemaColumn& column = element.column;
  auto repetition = Repetition::required;
  std::optional<i32> converted;
  i32 precision = 0;
  i32 scale = 0;
  reader.read_struct(schema_element, [&](i32 id, WireType type) {
    switch (id) {
      case 1:
        column.physical = static_cast<PhysicalType>(reader.read_i32(type));
        element.has_type = true;
        break;
      case 2: column.type_length = reader.read_i32(type); break;
      case 3: repetition = static_cast<Repetition>(reader.read_i32(type)); break;
      case 4: column.name = reader.read_binary(type); break;
      case 5: element.children = reader.read_i32(type); break;
      case 6: converted = reader.read_i32(type); break;
      case 7: scale = reader.read_i32(type); break;
      case 8: precision = reader.read_i32(type); break;
      case 10: column.annotation = read_logical_type(reader, type); break;
      default: reader.skip(type);
    }
  });
  if (element.children < 0 || repetition < Repetition::required ||
      repetition > Repetition::repeated || column.name.data() == nullptr) {
    damaged("its schema is malformed");
  }
  if (column.annotation.kind == Kind::none && converted) {
    column.annotation = from_converted_type(*converted, precision, scale);
  }
  column.optional = repetition == Repetition::optional;
  column.repeated = repetition == Repetition::repeated;
  column.is_group = element.children > 0 || !element.has_type;
  return element;
}

}  // namespace

std::vector<const SchemaColumn*> FileSchema::children_of(const SchemaColumn& column) const {
  std::vector<const SchemaColumn*> children;
  for (std::size_t next = column.first_descendant; next < column.end_descendant;) {
    next = children.emplace_back(&descendants[next])->end_descendant;
  }
  return children;
}

// The tree is listed depth first, so counting the children still owed finds each subtree's end.
FileSchema read_schema(ThriftReader& reader, WireType type) {
  struct Open {
    std::vector<SchemaColumn>* list;
    std::size_t place;
    i32 children_owed;
  };
  FileSchema schema;
  i64 top_level_columns = -1;
  std::vector<Open> open;
  reader.read_list(type, [&](WireType element_type) {
    Element element = read_element(reader, element_type);
    if (top_level_columns < 0) {
      top_level_columns = element.children;
      return;
    }
    std::vector<SchemaColumn>& list = open.empty() ? schema.columns : schema.descendants;
    if (!open.empty()) --open.back().children_owed;
    open.push_back({&list, list.size(), element.children});
    SchemaColumn& added = list.emplace_back(element.column);
    added.first_leaf = schema.leaves;
    added.first_descendant = schema.descendants.size();
    if (!added.is_group) ++schema.leaves;
    for (; !open.empty() && open.back().children_owed == 0; open.pop_back()) {
      SchemaColumn& closed = (*open.back().list)[open.back().place];
      closed.end_leaf = schema.leaves;
      closed.end_descendant = schema.descendants.size();
    }
  });
  if (!open.empty() || top_level_columns != std::ssize(schema.columns)) {
    damaged("its schema is malformed");
  }
  return schema;
}

}  // namespace headrace::parquet
