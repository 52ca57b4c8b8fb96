#include "headrace/io/text/parser.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <span>
#include <utility>

#include "headrace/compute/primitives.hpp"

namespace headrace::text {
namespace {

constexpr std::size_t least_arena_bytes = 256;
constexpr std::size_t longest_excerpt = 60;

Kind kind_of(TypeId id) {
  if (id >= TypeId::int8 && id <= TypeId::int128) return Kind::signed_integer;
  if (id >= TypeId::uint8 && id <= TypeId::uint64) return Kind::unsigned_integer;
  switch (id) {
    case TypeId::null: return Kind::null;
    case TypeId::boolean: return Kind::boolean;
    case TypeId::float32:
    case TypeId::float64: return Kind::floating;
    case TypeId::decimal: return Kind::decimal;
    case TypeId::date: return Kind::date;
    case TypeId::datetime: return Kind::datetime;
    case TypeId::time: return Kind::time;
    case TypeId::string: return Kind::string;
    case TypeId::list: return Kind::list;
    case TypeId::structure: return Kind::structure;
    default: fail(ErrorKind::internal, "a text scan is asked for a type that it cannot read");
  }
}

std::string type_in_words(const Target& target) {
  const int bits = 8 * target.width;
  switch (target.kind) {
    case Kind::signed_integer: return join_text("an Int", bits);
    case Kind::unsigned_integer: return join_text("a UInt", bits);
    case Kind::floating: return join_text("a Float", bits);
    case Kind::decimal:
      return join_text("a Decimal(", int{target.precision}, ", ", int{target.scale}, ")");
    case Kind::boolean: return "a Boolean";
    case Kind::date: return "a Date";
    case Kind::datetime: return "a Datetime";
    default: return "the column's type";
  }
}

RowsArgs arguments_for(const TextScanRequest& request) {
  const CsvOptions csv = request.csv.value_or(bare_lines('\n'));
  expect(csv.comment_prefix.size() <= longest_comment_prefix, "a comment prefix is short");
  RowsArgs args{};
  args.columns = static_cast<u32>(request.columns.size());
  args.ignores_errors = request.ignores_errors;
  args.format.line_end = static_cast<u8>(csv.line_end);
  args.format.quote = static_cast<u8>(csv.quote.value_or(csv.separator));
  args.format.has_quote = csv.quote.has_value();
  args.format.prefix_size = static_cast<u8>(csv.comment_prefix.size());
  std::ranges::copy(csv.comment_prefix, args.format.comment_prefix);
  args.separator = static_cast<u8>(csv.separator);
  args.decimal_point = csv.has_decimal_comma ? ',' : '.';
  args.empty_is_null = csv.empty_is_null;
  args.replaces_invalid_utf8 = csv.replaces_invalid_utf8;
  return args;
}

// Up to the line's end, or to one of `ends` outside quotes.
std::string excerpt_of(std::string_view text, const CsvOptions& csv, std::string_view ends) {
  std::string excerpt;
  bool is_quoted = false;
  for (const char byte : text) {
    if (byte == csv.quote) is_quoted = !is_quoted;
    const bool ends_field = !is_quoted && ends.find(byte) != std::string_view::npos;
    if (ends_field || byte == csv.line_end || byte == '\r') return excerpt;
    excerpt += static_cast<u8>(byte) < ' ' ? '?' : byte;
  }
  return excerpt.append("...");
}

std::string cause_of(Fault fault, const std::string& excerpt, const Target* target,
                     const std::string& column) {
  switch (fault) {
    case Fault::bad_value:
      return join_text(
          "could not parse `", excerpt, "` in column '", column, "' as ", type_in_words(*target),
          "; give the column another type, or set infer_schema_length or ignore_errors");
    case Fault::bad_quoting:
      return join_text("the field `", excerpt, "` in column '", column,
                       "' is not properly escaped: it goes on after its closing quote");
    case Fault::too_many_fields:
      return "found more fields than the file has columns; set truncate_ragged_lines to drop them";
    case Fault::invalid_utf8: return "the line has an invalid utf-8 sequence";
    case Fault::bad_json: return join_text("the line is not valid JSON at `", excerpt, "`");
    case Fault::not_an_object: return join_text("the line `", excerpt, "` is not a JSON object");
    case Fault::stray_quote:
      return "a quote that does not enclose a field leaves it unclear where the row ends";
    case Fault::repeated_key:
      return join_text("an object repeats a key in or of column '", column, "'");
    case Fault::too_deep: return join_text("the line is nested more than ", deepest_json, " deep");
    default: return join_text("the value `", excerpt, "` has a form that Headrace does not read");
  }
}

}  // namespace

struct Parser::Attempt {
  std::vector<std::size_t> order;  // The column of each of the first targets.
  Chunk chunk;
  std::size_t arena_bytes = 0;
  Buffer arena{};
  Buffer is_row{};
  Buffer report{};  // On the host.

  [[nodiscard]] const Findings& findings() const { return *report.as<Findings>(); }
  [[nodiscard]] u32 seen(std::size_t target) const {
    return reinterpret_cast<const u32*>(&findings() + 1)[target];
  }
};

Parser::Parser(Context& context, const TextScanRequest& request)
    : context_(context),
      request_(request),
      types_(request.types()),
      common_(arguments_for(request)),
      row_bytes_(sizeof(u32) + 1),
      targets_(request.columns.size()),
      forms_(request.columns.size()) {
  for (const DataType& type : types_) row_bytes_ += width_of(type) + 1;
  for (std::size_t i = 0; i < request.columns.size(); ++i) {
    const TextColumn& column = request.columns[i];
    describe(i, column.type);
    add_literals(i, request.csv ? column.null_values : std::vector{column.name});
    targets_[i].is_category = column.is_category;
  }
}

void Parser::describe(std::size_t target, const DataType& type) {
  constexpr int digits_per_unit = 3;
  const std::size_t first_child = targets_.size();
  targets_.resize(first_child + type.children.size());
  Target& own = targets_[target];
  own.kind = kind_of(type.id);
  own.width = static_cast<u8>(width_of(type));
  own.precision = static_cast<u8>(type.precision);
  own.scale = static_cast<u8>(own.kind == Kind::datetime
                                  ? digits_per_unit * (static_cast<int>(type.unit) + 1)
                                  : type.scale);
  own.limit = 1;
  for (int i = 0; i < type.precision; ++i) own.limit *= 10;
  own.first_child = static_cast<u32>(first_child);
  own.child_count = static_cast<u32>(type.children.size());
  for (std::size_t i = 0; i < type.children.size(); ++i) {
    describe(first_child + i, type.children[i]);
    if (type.id == TypeId::structure) add_literals(first_child + i, {type.names.at(i)});
  }
}

void Parser::add_literals(std::size_t target, const std::vector<std::string>& literals) {
  targets_[target].first_literal = static_cast<u32>(literals_.size());
  targets_[target].literal_count = static_cast<u32>(literals.size());
  for (const std::string& literal : literals) {
    const auto start = static_cast<u32>(literal_bytes_.size());
    literal_bytes_.insert(literal_bytes_.end(), literal.begin(), literal.end());
    literals_.push_back({start, static_cast<u32>(literal_bytes_.size())});
  }
}

std::vector<std::size_t> Parser::column_order(const FilePart& part) const {
  std::vector<std::size_t> order(request_.columns.size());
  std::iota(order.begin(), order.end(), 0);
  if (request_.csv)
    std::ranges::sort(order, {}, [&](std::size_t i) { return part.fields.places[i]; });
  return order;
}

bool Parser::may_skip_lines() const { return !request_.csv || common_.format.prefix_size > 0; }

void Parser::launch_rows(Workspace& workspace, const Lines& lines, u32 first,
                         Attempt& attempt) const {
  const FilePart& part = *lines.part;
  Chunk& chunk = attempt.chunk;
  for (std::size_t i = 0; i < types_.size(); ++i) {
    chunk.columns.push_back(allocate_column(workspace, types_[i], chunk.rows, i < common_.columns));
  }
  std::vector<Target> targets = targets_;
  for (std::size_t i = 0; i < attempt.order.size(); ++i) {
    const std::size_t column = attempt.order[i];
    targets[i] = targets_[column];
    targets[i].values = chunk.columns[column].data.data();
    targets[i].validity = chunk.columns[column].validity.data();
    if (request_.csv) targets[i].field = part.fields.places[column];
  }
  const Buffer device_targets = targets.empty() ? Buffer() : workspace.upload(targets);
  const Buffer literal_bytes = workspace.upload(literal_bytes_);
  const Buffer literals = workspace.upload(literals_);
  const Buffer report =
      workspace.allocate_zeroed(sizeof(Findings) + (common_.columns * sizeof(u32)));
  attempt.arena = workspace.allocate(attempt.arena_bytes);
  if (may_skip_lines()) attempt.is_row = workspace.allocate(chunk.rows);

  RowsArgs args = common_;
  args.text = lines.text.bytes.data();
  args.starts = lines.starts.as<u32>() + first;
  args.targets = device_targets.as<Target>();
  args.literal_bytes = literal_bytes.data();
  args.literals = literals.as<row::TextSpan>();
  args.findings = report.as<Findings>();
  args.arena = {attempt.arena.data(), attempt.arena_bytes, &args.findings->arena};
  args.is_row = attempt.is_row.data();
  args.file_numbers = request_.numbers_files ? chunk.columns.back().data.as<u32>() : nullptr;
  args.file = part.file;
  args.added_line_end = lines.has_added_line_end ? lines.text.end - 1 : row::no_position;
  args.allows_more_fields = part.fields.allows_more;
  launch(workspace.stream(), request_.csv ? csv_rows : json_rows, chunk.rows, args);
  attempt.report = workspace.download(report);
}

std::optional<Flaw> Parser::note_columns(Attempt& attempt, const Lines& lines) {
  for (std::size_t i = 0; i < attempt.order.size(); ++i) {
    const std::size_t index = attempt.order[i];
    const u32 forms = forms_[index] |= attempt.seen(i) & ~Seen::null;
    if (request_.csv && std::popcount(forms) > 1) {
      return Flaw{join_text("from here on, column '", request_.columns[index].name,
                            "' spells its dates or times in more than one way"),
                  false, 0, lines.offset};
    }
    Column& column = attempt.chunk.columns[index];
    if ((attempt.seen(i) & Seen::null) == 0) column.validity = {};
    if (!holds_views(column.type)) continue;
    if (!is_nested(column.type)) column.heaps.push_back(lines.text.bytes);
    if (attempt.findings().arena.requested > 0) column.heaps.push_back(attempt.arena);
  }
  return {};
}

Task<Flaw> Parser::explain_fault(Workspace& workspace, const Lines& lines, const Attempt& attempt) {
  const u64 bits = ~attempt.findings().first_fault;
  const auto fault = static_cast<Fault>(static_cast<u8>(bits));
  const u32 target = static_cast<u32>(bits) >> Findings::column_shift;
  const auto position = static_cast<u32>(bits >> Findings::position_shift);
  const std::size_t size = std::min<std::size_t>(lines.text.end - position, longest_excerpt);
  const Buffer text = workspace.download(lines.text.bytes.slice(position, size));
  const Buffer host_starts = workspace.download(lines.starts);
  co_await context_.finish(workspace);

  const bool has_column = target < attempt.order.size();
  const std::size_t column = has_column ? attempt.order[target] : 0;
  const bool is_field = fault != Fault::bad_json && fault != Fault::not_an_object;
  const CsvOptions csv = request_.csv.value_or(CsvOptions{});
  const std::string ends = request_.csv ? std::string{static_cast<char>(csv.separator)} : ",}";
  const std::string excerpt = excerpt_of({text.as<char>(), size}, csv, is_field ? ends : "");
  Flaw flaw;
  flaw.cause = has_column
                   ? cause_of(fault, excerpt, &targets_[column], request_.columns[column].name)
                   : cause_of(fault, excerpt, nullptr, "");
  flaw.is_error = fault < Fault::odd_value;
  if (fault == Fault::too_many_fields) flaw.is_error = !lines.part->heading.may_be_wider;
  // Polars checks a CSV file's encoding if any of its columns is a String, wanted or not.
  if (fault == Fault::invalid_utf8 && request_.csv) {
    flaw.is_error = false;
    for (std::size_t i = 0; i < attempt.order.size(); ++i) {
      flaw.is_error |= targets_[i].kind == Kind::string && !targets_[i].is_category &&
                       lines.part->fields.places[i] != no_field;
    }
  }
  const std::span starts(host_starts.as<u32>(), lines.count);
  flaw.line = static_cast<u32>(std::ranges::upper_bound(starts, position) - starts.begin() - 1);
  flaw.offset = lines.offset + (position - lines.text.begin);
  co_return flaw;
}

Task<ParsedLines> Parser::parse(Workspace& workspace, const Lines& lines, u32 first, u32 count) {
  const std::size_t descriptions = reserved_size(targets_.size() * (sizeof(Target) + sizeof(u32))) +
                                   reserved_size(literal_bytes_.size()) +
                                   reserved_size(literals_.size() * sizeof(row::TextSpan));
  const std::size_t fixed_bytes =
      columns_reservation(types_, count) + descriptions +
      (may_skip_lines() ? selection_reservation(count, count) + count : 0);
  // A few long lines must not size the arenas of many short ones.
  std::size_t arena_bytes = std::min<u64>(arena_bytes_per_line_ * count, 2 * u64{lines.text.end});
  Attempt attempt;
  do {
    attempt = {column_order(*lines.part), Chunk{count}, std::max(arena_bytes, least_arena_bytes)};
    co_await context_.reserve(workspace, fixed_bytes + reserved_size(attempt.arena_bytes));
    launch_rows(workspace, lines, first, attempt);
    co_await context_.finish(workspace);
    arena_bytes = attempt.findings().arena.requested;
    arena_bytes_per_line_ = divide_up<u64>(arena_bytes + (arena_bytes / 4), count);
  } while (arena_bytes > attempt.arena_bytes);

  ParsedLines result;
  const i64 rows = count - static_cast<i64>(attempt.findings().skipped_lines);
  if (attempt.findings().first_fault != 0) {
    result.flaw = co_await explain_fault(workspace, lines, attempt);
  } else if (rows < count && !request_.csv && request_.slice && request_.slice->offset != 0) {
    result.flaw = Flaw{"Polars counts the blank lines from here on when it skips to a slice", false,
                       first, lines.offset};
  } else {
    result.flaw = note_columns(attempt, lines);
  }
  if (!result.flaw && rows > 0) result.chunk = std::move(attempt.chunk);
  result.chunk.rows = rows;
  if (rows < count && !result.chunk.columns.empty()) {
    const Selection kept = select_marked(workspace, attempt.is_row, rows);
    for (Column& column : result.chunk.columns) {
      column.selection = kept.indexes;
      column.size = rows;
    }
    co_await context_.finish(workspace);
  }
  workspace.release_reservation();
  co_return result;
}

}  // namespace headrace::text
