#include "headrace/io/parquet/differences.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <unordered_set>
#include <utility>

#include "headrace/io/cache/keys.hpp"
#include "headrace/io/missing_column.hpp"

namespace headrace::parquet {
namespace {

using Source = SchemaRules::Source;

bool is_signed(const DataType& type) {
  return type.id >= TypeId::int8 && type.id <= TypeId::int128;
}
bool is_integer(const DataType& type) {
  return type.id >= TypeId::int8 && type.id <= TypeId::uint64;
}
bool is_float(const DataType& type) {
  return type.id == TypeId::float32 || type.id == TypeId::float64;
}

std::string name_of(const DataType& type) {
  constexpr std::array kinds{"Null",    "Boolean", "Int8",   "Int16",    "Int32",    "Int64",
                             "Int128",  "UInt8",   "UInt16", "UInt32",   "UInt64",   "Float32",
                             "Float64", "Decimal", "Date",   "Datetime", "Duration", "Time",
                             "String",  "Binary",  "List",   "Array",    "Struct"};
  constexpr std::array units{"ms", "us", "ns"};
  const char* kind = kinds.at(static_cast<std::size_t>(type.id));
  const char* unit = units.at(static_cast<std::size_t>(type.unit));
  switch (type.id) {
    case TypeId::decimal: return join_text(kind, '(', type.precision, ", ", type.scale, ')');
    case TypeId::array: return join_text(kind, '(', type.length, ')');
    case TypeId::duration:
    case TypeId::datetime:
      return join_text(kind, '(', unit, type.time_zone.empty() ? "" : ", ", type.time_zone, ')');
    default: return kind;
  }
}

std::optional<Difference> change_of_number(const DataType& found, const DataType& expected) {
  const bool is_wider = width_of(expected) > width_of(found);
  if (is_integer(found) && is_integer(expected) && is_wider &&
      (is_signed(expected) || !is_signed(found))) {
    return Difference::integer_upcast;
  }
  if (found.id == TypeId::decimal && expected.id == TypeId::decimal &&
      found.scale == expected.scale && found.precision < expected.precision) {
    return Difference::integer_upcast;
  }
  if (!is_float(expected)) return std::nullopt;
  if (is_integer(found)) return Difference::integer_to_float;
  if (is_float(found)) return is_wider ? Difference::float_upcast : Difference::float_downcast;
  return std::nullopt;
}

Difference change_of_unit(TimeUnit found, TimeUnit expected) {
  if (found == TimeUnit::ns) return Difference::nanoseconds_downcast;
  if (found == TimeUnit::ms) return Difference::milliseconds_upcast;
  return expected == TimeUnit::ms ? Difference::microseconds_downcast
                                  : Difference::microseconds_upcast;
}

std::string_view zone_of(const DataType& type) {
  return type.time_zone.empty() ? std::string_view("UTC") : type.time_zone;
}

std::vector<std::string_view> unpacked(std::string_view names) {
  std::vector<std::string_view> all;
  while (!names.empty()) {
    std::size_t size = 0;
    std::memcpy(&size, names.data(), sizeof(size));
    all.push_back(names.substr(sizeof(size), size));
    names.remove_prefix(sizeof(size) + size);
  }
  return all;
}

std::string hint_for(Difference difference) {
  constexpr std::array options{"",
                               "",
                               "missing_struct_fields='insert'",
                               "extra_struct_fields='ignore'",
                               "integer_cast='upcast'",
                               "integer_cast='allow-float'",
                               "float_cast='upcast'",
                               "float_cast='downcast'",
                               "datetime_cast='nanosecond-downcast'",
                               "datetime_cast='microsecond-downcast'",
                               "datetime_cast='microsecond-upcast'",
                               "datetime_cast='millisecond-upcast'",
                               "datetime_cast='convert-timezone'"};
  return join_text(", hint: specify a schema that fits, or pass cast_options with ",
                   options.at(static_cast<std::size_t>(difference)));
}

class Judge {
 public:
  Judge(const ParquetScanRequest& request, std::size_t file, const std::string& path)
      : request_(request),
        rules_(request.rules),
        path_(path),
        is_sure_(is_verdict_sure(request, file)) {}

  void check_names(const std::string& names, const std::string& first) const {
    const bool follows_first = rules_.source != Source::user;
    if (allows(Difference::extra_column) || (follows_first && names == first)) return;
    std::unordered_set<std::string_view> known(rules_.columns.begin(), rules_.columns.end());
    if (follows_first) {
      for (const std::string_view name : unpacked(first)) known.insert(name);
    }
    for (const std::string_view name : unpacked(names)) {
      if (known.contains(name)) continue;
      refuse(is_sure_ && rules_.source != Source::any_file,
             "extra column in file outside of expected schema: ", name,
             ", hint: specify a schema that has it, or pass extra_columns='ignore'");
    }
  }

  void check_type(std::size_t column, const TypeFindings& found, const TypeFindings& first) const {
    const std::string& name = request_.schema[column].name;
    const TypeFindings none;
    const TypeFindings& usual = rules_.source == Source::user ? none : first;
    if (found.has(Difference::missing_column)) {
      if (allows(Difference::missing_column)) return;
      const std::string reason =
          "it has no column '" + name + "'; allow that by passing `missing_columns='insert'`";
      if (is_sure_) throw MissingColumn(message(reason));
      refuse(false, reason);
    }
    if (found.needs_known_rules && !rules_.are_known) {
      refuse(false, "column '", name, "': versions of Polars differ in how they read its type");
    }
    if (found.peculiarities != usual.peculiarities) {
      refuse(false, "column '", name, "' has another type than in the first file");
    }
    // Polars leaves the fields that a query does not read out of the scan's types.
    if (found.extra_fields != usual.extra_fields && !allows(Difference::extra_field)) {
      refuse(is_sure_ && rules_.source == Source::first_file && usual.extra_fields.empty(),
             about_types(name, "a struct has an extra field"), hint_for(Difference::extra_field));
    }
    for (const auto& [difference, reason] : found.differences) {
      if (!allows(difference)) refuse(is_sure_, about_types(name, reason), hint_for(difference));
    }
  }

 private:
  [[nodiscard]] bool allows(Difference difference) const {
    return std::ranges::count(rules_.allowed, difference) > 0;
  }

  template <class... Parts>
  [[nodiscard]] std::string message(const Parts&... reason) const {
    return join_text("Parquet file ", path_, ": ", reason...);
  }

  template <class... Parts>
  [[noreturn]] void refuse(bool is_sure, const Parts&... reason) const {
    fail(is_sure ? ErrorKind::schema : ErrorKind::unsupported, message(reason...));
  }

  const ParquetScanRequest& request_;
  const SchemaRules& rules_;
  const std::string& path_;
  bool is_sure_;
};

std::string other_type(std::string_view found, const DataType& expected) {
  return join_text("incoming: ", found, " != target: ", name_of(expected));
}

}  // namespace

void mismatch(std::string_view found, const DataType& expected) {
  fail(ErrorKind::schema, other_type(found, expected));
}

std::string about_types(std::string_view column, std::string_view reason) {
  return join_text("data type mismatch for column ", column, ": ", reason);
}

void allow_cast(const DataType& found, const DataType& expected, TypeFindings& findings) {
  const auto note = [&](Difference difference) {
    findings.differences.emplace(difference, other_type(name_of(found), expected));
  };
  if (found.id == TypeId::datetime && expected.id == TypeId::datetime) {
    if (zone_of(found) != zone_of(expected)) note(Difference::time_zone);
    if (found.unit != expected.unit) note(change_of_unit(found.unit, expected.unit));
    if (found.time_zone.empty() != expected.time_zone.empty()) findings.needs_known_rules = true;
  } else if (const std::optional<Difference> change = change_of_number(found, expected)) {
    note(*change);
  } else {
    mismatch(name_of(found), expected);
  }
}

ComparedColumns::ComparedColumns(const FileSchema& schema, std::vector<ColumnType> wanted)
    : types(std::move(wanted)) {
  for (const SchemaColumn& column : schema.columns) {
    add_to_key(names, column.name.size());
    names += column.name;
  }
}

// Polars does not look at the files that a slice passes over, nor at any to count their rows. And
// if the file that it took the schema from seems to differ, it is Headrace that has misread it.
bool is_verdict_sure(const ParquetScanRequest& request, std::size_t file) {
  return request.rules.are_known && !request.slice && !request.schema.empty() &&
         (file > 0 || request.rules.source == Source::user);
}

void check_differences(const ParquetScanRequest& request, std::size_t file, const std::string& path,
                       const ComparedColumns& columns, const ComparedColumns& first) {
  const Judge judge(request, file, path);
  judge.check_names(columns.names, first.names);
  for (std::size_t column = 0; column < request.schema.size(); ++column) {
    judge.check_type(column, columns.types[column].findings(), first.types[column].findings());
  }
}

}  // namespace headrace::parquet
