#include "headrace/io/parquet/column_type.hpp"

#include <algorithm>

#include "headrace/io/cache/keys.hpp"
#include "headrace/io/parquet/differences.hpp"
#include "headrace/io/parquet/shape.hpp"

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
    case Kind::half:
      return only_if(is_fixed && column.type_length == 2, DeclaredType{{TypeId::float32}, 0, true});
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

// Whether every version of Polars takes the type from Arrow's schema.
bool is_beyond_doubt(const SchemaColumn& column, const DataType& stored, const DataType& arrow) {
  if (arrow.id == TypeId::null) return true;
  if (column.annotation.kind == Kind::null) return false;
  if (stored.id == TypeId::datetime && arrow.id == TypeId::datetime) {
    return stored.unit == arrow.unit && stored.time_zone.empty() == arrow.time_zone.empty();
  }
  return same_type(stored, arrow) || (stored.id == TypeId::int64 && arrow.id == TypeId::duration);
}

DeclaredType expected_one_of(const SchemaColumn& column, const DeclaredType& stored,
                             const DeclaredType& arrow, const DataType& expected) {
  if (column.annotation.kind == Kind::null && expected.id == TypeId::null) return {expected};
  if (same_type(arrow.type, expected)) return arrow;
  DeclaredType shown = stored;
  // Parquet says only whether there is a zone, so its name still comes from Arrow.
  if (!shown.type.time_zone.empty()) shown.type.time_zone = arrow.type.time_zone;
  if (!same_type(shown.type, expected)) unsupported("its type is not the scan's");
  return shown;
}

ColumnType without_pages(Form form, const DataType& expected) {
  ColumnType type;
  type.format.output_width = static_cast<u8>(width_of(expected));
  type.optional = true;
  type.form = form;
  return type;
}

ColumnType resolve(const Footer& footer, std::size_t column, const ArrowField* field,
                   const DataType& expected) {
  TypeFindings findings;
  ColumnType type;
  if (!footer.has(column)) {
    type = without_pages(Form::absent, expected);
    findings.differences[Difference::missing_column];
  } else if (footer.column(column).is_nested()) {
    type = without_pages(Form::nested, expected);
    type.shape = std::make_shared<const Shape>(
        resolve_shape(footer.schema, footer.column(column), field, expected, findings));
  } else {
    type = resolve_primitive(footer.column(column), field, expected, findings);
    if (type.form == Form::absent) type = without_pages(Form::absent, expected);
  }
  if (findings != TypeFindings{}) type.noted = std::make_shared<TypeFindings>(std::move(findings));
  return type;
}

}  // namespace

const TypeFindings& ColumnType::findings() const {
  static const TypeFindings none;
  return noted ? *noted : none;
}

ColumnType resolve_primitive(const SchemaColumn& column, const ArrowField* field,
                             const DataType& expected, TypeFindings& findings) {
  const std::optional<DeclaredType> stored = parquet_type(column);
  const std::optional<DeclaredType> arrow = field != nullptr ? field->declared : stored;
  if (!stored || !arrow) unsupported("Headrace does not read its type");
  DeclaredType shown = *arrow;
  const u64 categories = field != nullptr ? field->categories : 0;
  if (!is_beyond_doubt(column, stored->type, arrow->type) || categories != 0 || arrow->is_half) {
    findings.peculiarities += key_of(stored->type, arrow->type, categories, arrow->is_half);
    shown = expected_one_of(column, *stored, *arrow, expected);
  }
  if (!can_show(*stored, shown)) unsupported("its Parquet and Arrow types disagree");
  ColumnType type{format_of(column, *stored, shown), column.physical, column.optional,
                  stored->type};
  const DataType& found = shown.type;
  if (shown.is_half) {
    type.format = {ValueKind::decimal, sizeof(i64), 2};
    type.cast = std::make_shared<const Cast>(Cast{{TypeId::int64}, expected, true});
  } else if (found.id == TypeId::null && expected.id != TypeId::null) {
    type.form = Form::absent;
    findings.needs_known_rules = true;
  } else if (!same_type(found, expected)) {
    allow_cast(found, expected, findings);
    const bool keeps_numbers = found.id == expected.id && found.unit == expected.unit;
    if (keeps_numbers) type.format.output_width = static_cast<u8>(width_of(expected));
    if (!keeps_numbers) type.cast = std::make_shared<const Cast>(Cast{found, expected});
  }
  if (type.cast) type.form = Form::cast;
  return type;
}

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
    const ArrowField* field =
        footer.arrow_schema && footer.has(i) ? &fields[footer.wanted[i]] : nullptr;
    try {
      types.push_back(resolve(footer, i, field, schema[i].type));
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::schema) {
        fail(error.kind(), about_types(schema[i].name, error.what()));
      }
      naming_column(schema[i].name, [] { throw; });
    }
  }
  return types;
}

}  // namespace headrace::parquet
