#include "headrace/io/parquet/row_test.hpp"

#include <algorithm>
#include <cstring>
#include <optional>
#include <ranges>

#include "headrace/compute/key_columns.hpp"

namespace headrace::parquet {
namespace {

using Test = PruningCondition::Test;

constexpr u8 failed = 0;
constexpr u8 passed = 1;

u8 outcomes_accepted_by(Test test) {
  switch (test) {
    case Test::equal: return TestStep::equal;
    case Test::not_equal: return TestStep::less | TestStep::greater;
    case Test::less: return TestStep::less;
    case Test::less_equal: return TestStep::less | TestStep::equal;
    case Test::greater: return TestStep::greater;
    case Test::greater_equal: return TestStep::greater | TestStep::equal;
    case Test::is_null: return TestStep::null;
    default: return TestStep::less | TestStep::equal | TestStep::greater;
  }
}

std::optional<std::string> stored_literal(const PruningCondition& condition, const DataType& type) {
  const std::string& value = condition.value;
  if (type.id == TypeId::null) return std::nullopt;
  if (condition.test == Test::is_null || condition.test == Test::is_not_null) return "";
  if (holds_views(type) || value.size() == width_of(type)) return value;
  i128 decimal = 0;
  if (type.id != TypeId::decimal || value.size() != sizeof(decimal)) return std::nullopt;
  std::memcpy(&decimal, value.data(), sizeof(decimal));
  if (decimal != static_cast<i64>(decimal)) return std::nullopt;
  return value.substr(0, sizeof(i64));
}

}  // namespace

RowTest::RowTest(const PruningCondition& condition, const Schema& schema, std::size_t most_steps)
    : most_steps_(std::min(most_steps, step_limit)),
      first_step_(add(condition, schema, passed, failed)) {}

u8 RowTest::add(const PruningCondition& condition, const Schema& schema, u8 if_true, u8 if_false) {
  const bool is_all = condition.test == Test::all_of;
  if (!is_all && condition.test != Test::any_of) {
    return add_comparison(condition, schema.at(condition.column).type, if_true, if_false);
  }
  const std::size_t steps_before = comparisons_.size();
  u8 next = is_all ? if_true : if_false;
  for (const PruningCondition& child : std::views::reverse(condition.children)) {
    next = is_all ? add(child, schema, next, if_false) : add(child, schema, if_true, next);
  }
  if (next == if_true) comparisons_.resize(steps_before);
  return next;
}

u8 RowTest::add_comparison(const PruningCondition& condition, const DataType& type, u8 if_true,
                           u8 if_false) {
  const std::optional<std::string> literal = stored_literal(condition, type);
  if (!literal || if_true == if_false || comparisons_.size() == most_steps_) return if_true;
  const auto number = static_cast<u8>(passed + 1 + comparisons_.size());
  comparisons_.push_back({{number, outcomes_accepted_by(condition.test), if_true, if_false},
                          static_cast<std::size_t>(condition.column),
                          *literal,
                          holds_views(type)});
  return number;
}

std::set<std::size_t> RowTest::columns() const {
  std::set<std::size_t> columns;
  for (const Comparison& comparison : comparisons_) columns.insert(comparison.column);
  return columns;
}

u64 RowTest::reservation() const {
  u64 text_bytes = 0;
  for (const Comparison& comparison : comparisons_) text_bytes += comparison.literal.size();
  return reserved_size(text_bytes) + reserved_size(comparisons_.size() * sizeof(StringView));
}

// Each literal has the room of a view.
RowTest::Literals RowTest::upload(Workspace& workspace) const {
  std::vector<char> text;
  std::vector<StringView> values(comparisons_.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::string& literal = comparisons_[i].literal;
    if (!comparisons_[i].is_text) {
      std::memcpy(&values[i], literal.data(), literal.size());
      continue;
    }
    values[i] = StringView::of(reinterpret_cast<const u8*>(literal.data()),
                               static_cast<u32>(literal.size()));
    if (values[i].is_inline()) continue;
    values[i].rest = text.size();
    text.insert(text.end(), literal.begin(), literal.end());
  }
  const Buffer device_text = workspace.upload(text);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!comparisons_[i].is_text || values[i].is_inline()) continue;
    values[i].rest += reinterpret_cast<u64>(device_text.data());
  }
  return {workspace.upload(values), device_text};
}

void RowTest::mark(Stream& stream, const Literals& literals, const Chunk& chunk, u8* marks) const {
  stream.fill(marks, first_step_, static_cast<std::size_t>(chunk.rows));
  for (std::size_t i = comparisons_.size(); i-- > 0;) {
    const Column& column = chunk.columns[comparisons_[i].column];
    const Buffer value = literals.values.slice(i * sizeof(StringView), sizeof(StringView));
    const Column literal{column.type, 1, {}, value};
    launch(stream, test_rows_kernel, chunk.rows,
           {comparisons_[i].step, key_column(column), key_column(literal), marks});
  }
}

}  // namespace headrace::parquet
