// Names the members and enumerators of everything in a plan, once, for whatever walks one.
// `describe(value, visit)` calls `visit(name, member)` for each member in turn.
#pragma once

#include <array>
#include <string_view>

#include "headrace/plan/plan.hpp"

namespace headrace {

template <class... Names>
constexpr auto names(Names... words) {
  return std::array{std::string_view(words)...};
}

constexpr auto names_of(TypeId /*unused*/) {
  return names("null", "boolean", "int8", "int16", "int32", "int64", "int128", "uint8", "uint16",
               "uint32", "uint64", "float32", "float64", "decimal", "date", "datetime", "duration",
               "time", "string", "binary", "list", "array", "structure");
}

constexpr auto names_of(TimeUnit /*unused*/) { return names("ms", "us", "ns"); }

constexpr auto names_of(ErrorKind /*unused*/) {
  return names("unsupported", "invalid_operation", "compute", "corrupt_data", "file_not_found",
               "permission_denied", "io", "out_of_memory", "cancelled", "device", "internal",
               "shape", "out_of_bounds", "schema");
}

constexpr auto names_of(Instruction::Op /*unused*/) {
  return names("column", "literal", "list", "call", "filter");
}

constexpr auto names_of(Aggregate::Function /*unused*/) {
  return names("len", "count", "sum", "min", "max", "first", "last", "first_valid", "last_valid",
               "precise_sum", "product", "bit_or", "bit_xor");
}

constexpr auto names_of(PruningCondition::Test /*unused*/) {
  return names("all_of", "any_of", "equal", "not_equal", "less", "less_equal", "greater",
               "greater_equal", "is_null", "is_not_null");
}

constexpr auto names_of(Difference /*unused*/) {
  return names("missing_column", "extra_column", "missing_field", "extra_field", "integer_upcast",
               "integer_to_float", "float_upcast", "float_downcast", "nanoseconds_downcast",
               "microseconds_downcast", "microseconds_upcast", "milliseconds_upcast", "time_zone");
}

constexpr auto names_of(SchemaRules::Source /*unused*/) {
  return names("first_file", "any_file", "user");
}

constexpr auto names_of(Join::Kind /*unused*/) {
  return names("inner", "left", "right", "full", "semi", "anti");
}

constexpr auto names_of(Join::Order /*unused*/) { return names("none", "left", "right"); }

constexpr auto names_of(Join::Comparison /*unused*/) {
  return names("equal", "less", "less_equal", "greater", "greater_equal");
}

constexpr auto names_of(Running::Function /*unused*/) {
  return names("sum", "product", "min", "max", "recurrence", "last");
}

constexpr auto names_of(SinkLeaf::Meaning /*unused*/) {
  return names("itself", "categorical", "enumeration", "float16", "uint128");
}

constexpr auto names_of(FileSinkRequest::Format /*unused*/) {
  return names("parquet", "text", "ipc");
}

constexpr auto names_of(FileSinkRequest::Compression /*unused*/) {
  return names("uncompressed", "snappy", "gzip", "zstd", "lz4");
}

// In the order of the variant's alternatives.
inline constexpr auto operation_names =
    names("frame_scan", "parquet_scan", "program", "aggregation", "sort", "slice", "concat",
          "row_index", "horizontal_concat", "join", "running", "shift", "repeat", "collapse",
          "text_scan", "file_sink");
static_assert(operation_names.size() == std::variant_size_v<Operation>);

template <std::size_t Index = 0>
Operation operation_at(std::size_t index) {
  if constexpr (Index < std::variant_size_v<Operation>) {
    return index == Index ? Operation(std::in_place_index<Index>) : operation_at<Index + 1>(index);
  } else {
    fail(ErrorKind::internal, "a plan has an unknown operation");
  }
}

void describe(DataType& type, auto& visit) {
  visit("id", type.id);
  visit("precision", type.precision);
  visit("scale", type.scale);
  visit("unit", type.unit);
  visit("time_zone", type.time_zone);
  visit("children", type.children);
  visit("names", type.names);
  visit("length", type.length);
}

void describe(Field& field, auto& visit) {
  visit("name", field.name);
  visit("type", field.type);
}

void describe(Failure& failure, auto& visit) {
  visit("kind", failure.kind);
  visit("message", failure.message);
}

void describe(Instruction& instruction, auto& visit) {
  visit("op", instruction.op);
  visit("type", instruction.type);
  visit("column", instruction.column);
  visit("values", instruction.values);
  visit("function", instruction.function);
  visit("parameters", instruction.parameters);
  visit("arguments", instruction.arguments);
  visit("failure", instruction.failure);
}

void describe(Program& program, auto& visit) {
  visit("instructions", program.instructions);
  visit("outputs", program.outputs);
}

void describe(Aggregate& aggregate, auto& visit) {
  visit("function", aggregate.function);
  visit("argument", aggregate.argument);
  visit("type", aggregate.type);
  visit("failure", aggregate.failure);
}

void describe(Aggregation& aggregation, auto& visit) {
  visit("program", aggregation.program);
  visit("key_count", aggregation.key_count);
  visit("aggregates", aggregation.aggregates);
  visit("maintain_order", aggregation.maintain_order);
}

void describe(PruningCondition& condition, auto& visit) {
  visit("test", condition.test);
  visit("column", condition.column);
  visit("value", condition.value);
  visit("children", condition.children);
}

void describe(RowSlice& slice, auto& visit) {
  visit("offset", slice.offset);
  visit("length", slice.length);
}

void describe(SchemaRules& rules, auto& visit) {
  visit("source", rules.source);
  visit("are_known", rules.are_known);
  visit("allowed", rules.allowed);
  visit("columns", rules.columns);
}

void describe(ParquetScanRequest& scan, auto& visit) {
  visit("paths", scan.paths);
  visit("schema", scan.schema);
  visit("slice", scan.slice);
  visit("condition", scan.condition);
  visit("condition_hides_no_error", scan.condition_hides_no_error);
  visit("rules", scan.rules);
  visit("numbers_files", scan.numbers_files);
  visit("numbers_rows", scan.numbers_rows);
}

void describe(TextColumn& column, auto& visit) {
  visit("name", column.name);
  visit("type", column.type);
  visit("null_values", column.null_values);
  visit("is_category", column.is_category);
}

void describe(CsvHeading& heading, auto& visit) {
  visit("has_header", heading.has_header);
  visit("skip_lines", heading.skip_lines);
  visit("skip_rows", heading.skip_rows);
  visit("skip_rows_after_header", heading.skip_rows_after_header);
  visit("sampled_rows", heading.sampled_rows);
  visit("first_column_number", heading.first_column_number);
  visit("new_names", heading.new_names);
  visit("expected_names", heading.expected_names);
  visit("required_names", heading.required_names);
  visit("allows_missing_columns", heading.allows_missing_columns);
  visit("allows_extra_columns", heading.allows_extra_columns);
  visit("allows_empty_files", heading.allows_empty_files);
}

void describe(CsvOptions& csv, auto& visit) {
  visit("separator", csv.separator);
  visit("quote", csv.quote);
  visit("line_end", csv.line_end);
  visit("comment_prefix", csv.comment_prefix);
  visit("heading", csv.heading);
  visit("truncates_ragged_lines", csv.truncates_ragged_lines);
  visit("has_decimal_comma", csv.has_decimal_comma);
  visit("empty_is_null", csv.empty_is_null);
  visit("replaces_invalid_utf8", csv.replaces_invalid_utf8);
}

void describe(TextScanRequest& scan, auto& visit) {
  visit("paths", scan.paths);
  visit("columns", scan.columns);
  visit("csv", scan.csv);
  visit("ignores_errors", scan.ignores_errors);
  visit("slice", scan.slice);
  visit("numbers_files", scan.numbers_files);
}

void describe(FrameScan& scan, auto& visit) {
  visit("frame", scan.frame);
  visit("types", scan.types);
  visit("rows", scan.rows);
}

void describe(SortKey& key, auto& visit) {
  visit("column", key.column);
  visit("descending", key.descending);
  visit("nulls_last", key.nulls_last);
}

void describe(Sort& sort, auto& visit) {
  visit("keys", sort.keys);
  visit("limit", sort.limit);
}

void describe(Concat& /*concat*/, auto& /*visit*/) {}

void describe(RowIndex& /*index*/, auto& /*visit*/) {}

void describe(Running::Result& result, auto& visit) {
  visit("function", result.function);
  visit("argument", result.argument);
}

void describe(Running& running, auto& visit) {
  visit("keys", running.keys);
  visit("columns", running.columns);
}

void describe(Shift& shift, auto& visit) {
  visit("offset", shift.offset);
  visit("columns", shift.columns);
}

void describe(Repeat& /*repeat*/, auto& /*visit*/) {}

void describe(Collapse& collapse, auto& visit) { visit("key_count", collapse.key_count); }

void describe(HorizontalConcat& concat, auto& visit) {
  visit("if_heights_differ", concat.if_heights_differ);
  visit("broadcasts", concat.broadcasts);
}

void describe(Join::Input& input, auto& visit) {
  visit("keys", input.keys);
  visit("outputs", input.outputs);
  visit("if_keys_repeat", input.if_keys_repeat);
}

void describe(Join& join, auto& visit) {
  visit("kind", join.kind);
  visit("left", join.left);
  visit("right", join.right);
  visit("comparison", join.comparison);
  visit("nulls_equal", join.nulls_equal);
  visit("order", join.order);
  visit("second_comparison", join.second_comparison);
}

void describe(SinkLeaf& leaf, auto& visit) {
  visit("meaning", leaf.meaning);
  visit("categories", leaf.categories);
}

void describe(FileSinkRequest& sink, auto& visit) {
  visit("format", sink.format);
  visit("compression", sink.compression);
  visit("path", sink.path);
  visit("target", sink.target);
  visit("is_folder", sink.is_folder);
  visit("on_first_rank", sink.on_first_rank);
  visit("key_count", sink.key_count);
  visit("file_rows", sink.file_rows);
  visit("file_bytes", sink.file_bytes);
  visit("group_rows", sink.group_rows);
  visit("page_bytes", sink.page_bytes);
  visit("empty_file", sink.empty_file);
  visit("writer", sink.writer);
  visit("leaves", sink.leaves);
  visit("states_min", sink.states_min);
  visit("states_max", sink.states_max);
  visit("states_null_count", sink.states_null_count);
  visit("states_distinct_count", sink.states_distinct_count);
}

void describe(PlanNode& node, auto& visit) {
  visit("operation", node.operation);
  visit("inputs", node.inputs);
}

void describe(Plan& plan, auto& visit) {
  visit("nodes", plan.nodes);
  visit("names", plan.names);
}

}  // namespace headrace
