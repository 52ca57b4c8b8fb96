#include "headrace/io/parquet/column_type.hpp"

#include <algorithm>

namespace headrace::parquet {
namespace {

using Kind = Annotation::Kind;

constexpr i64 nanoseconds_per_second = 1'000'000'000;

DeclaredType simple(TypeId id) { return {{id}}; }

std::optional<DeclaredType> unannotated_type(PhysicalType physical) {
  switch (physical) {
    case PhysicalType::boolean: return simple(TypeId::boolean);
    case PhysicalType::int32: return simple(TypeId::int32);
    case PhysicalType::int64: return simple(TypeId::int64);
    case PhysicalType::int96: return temporal_type(TypeId::datetime, nanoseconds_per_second);
    case PhysicalType::float32: return simple(TypeId::float32);
    case PhysicalType::float64: return simple(TypeId::float64);
    case PhysicalType::byte_array:
    case PhysicalType::fixed_len_byte_array: return simple(TypeId::binary);
    default: return std::nullopt;
  }
}

std::optional<DeclaredType> parquet_type(const SchemaColumn& column) {
  const Annotation& note = column.annotation;
  const bool is_int32 = column.physical == PhysicalType::int32;
  const bool is_int64 = column.physical == PhysicalType::int64;
  const bool is_variable = column.physical == PhysicalType::byte_array;
  const bool is_fixed = column.physical == PhysicalType::fixed_len_byte_array;
  const auto only_if = [](bool valid, std::optional<DeclaredType> type) {
    return valid ? std::move(type) : std::nullopt;
  };
  switch (note.kind) {
    case Kind::none:
    case Kind::null: return unannotated_type(column.physical);
    case Kind::string: return only_if(is_variable, simple(TypeId::string));
    case Kind::bytes: return only_if(is_variable || is_fixed, simple(TypeId::binary));
    case Kind::integer:
      return only_if(note.bits == 64 ? is_int64 : is_int32,
                     integer_type(note.bits, note.is_signed));
    case Kind::decimal:
      return only_if(is_int32 || is_int64 || is_variable || (is_fixed && column.type_length <= 16),
                     DeclaredType{{TypeId::decimal, note.precision, note.scale}});
    case Kind::date: return only_if(is_int32, simple(TypeId::date));
    case Kind::time:
      return only_if(note.ticks_per_second == 1'000 ? is_int32 : is_int64,
                     temporal_type(TypeId::time, note.ticks_per_second));
    case Kind::timestamp:
      return only_if(is_int64, temporal_type(TypeId::datetime, note.ticks_per_second,
                                             note.adjusted_to_utc ? "UTC" : ""));
    default: return std::nullopt;
  }
}

bool same_type(const DataType& a, const DataType& b) {
  if (a.id != b.id) return false;
  if (a.id == TypeId::decimal) return a.precision == b.precision && a.scale == b.scale;
  if (a.id == TypeId::datetime) return a.unit == b.unit && a.time_zone == b.time_zone;
  return a.id != TypeId::duration || a.unit == b.unit;
}

i64 ticks_per_second_of(const DataType& type) {
  if (type.id == TypeId::time || type.unit == TimeUnit::ns) return nanoseconds_per_second;
  return type.unit == TimeUnit::us ? 1'000'000 : 1'000;
}

u32 stored_width_of(const SchemaColumn& column) {
  switch (column.physical) {
    case PhysicalType::int32:
    case PhysicalType::float32: return 4;
    case PhysicalType::int64:
    case PhysicalType::float64: return 8;
    case PhysicalType::int96: return 12;
    case PhysicalType::fixed_len_byte_array:
      if (column.type_length <= 0) unsupported("its values have ", column.type_length, " bytes");
      return static_cast<u32>(column.type_length);
    default: return 0;
  }
}

ValueKind kind_of(PhysicalType physical, TypeId id) {
  if (physical == PhysicalType::int96) return ValueKind::int96;
  switch (id) {
    case TypeId::boolean: return ValueKind::boolean;
    case TypeId::uint8:
    case TypeId::uint16:
    case TypeId::uint32:
    case TypeId::uint64: return ValueKind::unsigned_integer;
    case TypeId::time: return ValueKind::time;
    case TypeId::string: return ValueKind::string;
    case TypeId::binary: return ValueKind::binary;
    case TypeId::decimal:
      return physical >= PhysicalType::byte_array ? ValueKind::decimal : ValueKind::integer;
    default: return ValueKind::integer;
  }
}

// Whether Polars reads what Parquet calls `stored` as what Arrow calls `shown`.
bool can_show(const DeclaredType& stored, const DeclaredType& shown) {
  const TypeId from = stored.type.id;
  switch (shown.type.id) {
    case TypeId::null: return true;
    case TypeId::datetime:
      return from == TypeId::datetime || from == TypeId::int64 ||
             (from == TypeId::date && shown.ticks_per_second == 1'000);
    case TypeId::duration:
    case TypeId::uint32: return from == TypeId::int64 || stored == shown;
    default: return stored == shown;
  }
}

ValueFormat format_of(const SchemaColumn& column, const DeclaredType& stored,
                      const DeclaredType& shown) {
  ValueFormat format{kind_of(column.physical, shown.type.id), static_cast<u8>(width_of(shown.type)),
                     stored_width_of(column)};
  if (shown.ticks_per_second == 0) return format;
  const i64 output_ticks = ticks_per_second_of(shown.type);
  if (stored.type.id == TypeId::date) {
    format.multiplier = static_cast<u32>(86'400 * output_ticks);
    return format;
  }
  const i64 stored_ticks =
      stored.ticks_per_second != 0 ? stored.ticks_per_second : shown.ticks_per_second;
  const i64 kept_ticks = std::min(stored_ticks, shown.ticks_per_second);
  format.divisor = static_cast<u32>(stored_ticks / kept_ticks);
  format.multiplier = static_cast<u32>(output_ticks / kept_ticks);
  return format;
}

ColumnType resolve(const SchemaColumn& column, const ArrowField* field, const DataType& expected) {
  const std::optional<DeclaredType> stored = parquet_type(column);
  const std::optional<DeclaredType> arrow = field != nullptr ? field->declared : stored;
  if (!stored || !arrow) unsupported("Headrace does not read its type");
  DeclaredType shown = *arrow;
  if (!same_type(shown.type, expected)) {
    shown = *stored;
    // Parquet says only whether there is a zone, so its name still comes from Arrow.
    if (!shown.type.time_zone.empty()) shown.type.time_zone = arrow->type.time_zone;
  }
  if (!same_type(shown.type, expected)) unsupported("its type is not the scan's");
  if (!can_show(*stored, shown)) unsupported("its Parquet and Arrow types disagree");
  return {format_of(column, *stored, shown),
          column.physical,
          column.optional,
          stored->type,
          arrow->type,
          field != nullptr ? field->categories : 0};
}

}  // namespace

std::vector<ColumnType> resolve_types(const Footer& footer, const Schema& schema) {
  std::vector<ArrowField> fields;
  if (footer.arrow_schema) {
    fields = parse_arrow_schema(*footer.arrow_schema);
    if (!std::ranges::equal(fields, footer.schema.columns, {}, &ArrowField::name,
                            &SchemaColumn::name)) {
      unsupported("its ARROW:schema has other columns than its Parquet schema");
    }
  }
  std::vector<ColumnType> types;
  for (std::size_t i = 0; i < schema.size(); ++i) {
    const ArrowField* field = footer.arrow_schema ? &fields[footer.wanted[i]] : nullptr;
    types.push_back(naming_column(
        schema[i].name, [&] { return resolve(footer.column(i), field, schema[i].type); }));
  }
  return types;
}

}  // namespace headrace::parquet
