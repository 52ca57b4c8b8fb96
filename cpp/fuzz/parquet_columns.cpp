#include "fuzz/parquet_columns.hpp"

#include <algorithm>

#include "headrace/io/parquet/arrow_schema.hpp"
#include "headrace/io/parquet/column_type.hpp"

namespace headrace::fuzz {
namespace {

constexpr std::size_t most_columns = 4;

std::vector<DataType> candidate_types(const parquet::Footer& footer) {
  std::vector<DataType> types;
  if (footer.arrow_schema) {
    for (const parquet::ArrowField& field : parquet::parse_arrow_schema(*footer.arrow_schema)) {
      if (field.declared) types.push_back(field.declared->type);
    }
  }
  const parquet::Annotation& annotation = footer.column(0).annotation;
  types.push_back({TypeId::decimal, annotation.precision, annotation.scale});
  types.push_back({TypeId::datetime, 0, 0, TimeUnit::ns});
  for (auto id = u8{0}; id <= static_cast<u8>(TypeId::binary); ++id) {
    types.push_back({static_cast<TypeId>(id)});
  }
  return types;
}

// Whether this is how bad input may fail, rather than a fault of ours.
bool blames_input(const Error& error) {
  return error.kind() == ErrorKind::corrupt_data || error.kind() == ErrorKind::unsupported ||
         error.kind() == ErrorKind::out_of_memory;
}

bool resolves(const parquet::Footer& footer, const Field& field) {
  try {
    parquet::resolve_types(footer, {field});
    return true;
  } catch (const Error& error) {
    if (!blames_input(error)) throw;
    return false;
  }
}

}  // namespace

Schema readable_columns(std::span<const u8> footer_bytes, u64 data_end) {
  const std::vector<u8> bytes(footer_bytes.begin(), footer_bytes.end());
  const parquet::Footer whole = parquet::parse_footer(bytes, data_end, {});
  Schema schema;
  for (std::size_t i = 0; i < std::min(whole.schema.columns.size(), most_columns); ++i) {
    const std::string name(whole.schema.columns[i].name);
    if (whole.schema.columns[i].nested || std::ranges::count(schema, name, &Field::name) > 0)
      continue;
    const parquet::Footer footer = parquet::parse_footer(bytes, data_end, std::span(&name, 1));
    for (const DataType& type : candidate_types(footer)) {
      if (!resolves(footer, {name, type})) continue;
      schema.push_back({name, type});
      break;
    }
  }
  return schema;
}

}  // namespace headrace::fuzz

extern "C" int LLVMFuzzerTestOneInput(const unsigned char* data, std::size_t size) {
  try {
    headrace::fuzz::read_parquet({data, size});
  } catch (const headrace::Error& error) {
    if (!headrace::fuzz::blames_input(error)) throw;
  }
  return 0;
}
