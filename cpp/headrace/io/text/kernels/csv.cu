#include "headrace/io/text/kernels/moments.hpp"
#include "headrace/io/text/kernels/rows.hpp"

namespace headrace::text {
namespace {

// Polars finds lines by counting every quote, but heeds one in a field only if the field starts
// with a quote. This reads fields in the second way, and notices if the two ways disagree.
class Fields {
 public:
  HR_DEVICE Fields(const RowsArgs& args, u32 start, u32 end) : args_(args), at_(start), end_(end) {}

  [[nodiscard]] HR_DEVICE bool has_next() const { return at_ <= end_; }
  [[nodiscard]] HR_DEVICE u32 position() const { return at_; }
  [[nodiscard]] HR_DEVICE bool has_stray_quote() const {
    return disagrees_ || (has_odd_quotes_ && has_next());
  }

  HR_DEVICE Text next() {
    const u32 start = at_;
    bool is_quoted = false;
    bool is_open = false;
    HR_NO_UNROLL
    for (;; ++at_) {
      const u8 byte = find_special();
      if (byte == args_.format.quote && args_.format.has_quote) {
        is_quoted = is_quoted || at_ == start;
        is_open = is_quoted && !is_open;
        has_odd_quotes_ = !has_odd_quotes_;
      } else if (!is_open || at_ == end_) {
        disagrees_ = disagrees_ || is_open || (byte == args_.format.line_end && at_ < end_);
        return {args_.text + start, at_++ - start};
      }
    }
  }

 private:
  // Goes to the next separator, quote or line end.
  HR_DEVICE u8 find_special() {
    const u8* place = args_.text + at_;
    const u8 byte = advance_to(place, [&](u64 word) {
      return bytes_equal(word, args_.separator) | bytes_equal(word, args_.format.quote) |
             bytes_equal(word, args_.format.line_end);
    });
    at_ = static_cast<u32>(place - args_.text);
    return byte;
  }

  const RowsArgs& args_;
  u32 at_;
  u32 end_;  // Where the line end is.
  bool has_odd_quotes_ = false;
  bool disagrees_ = false;
};

// Two quotes stand for one, and a single one for nothing.
HR_DEVICE_NOINLINE Text without_escapes(row::Arena arena, Text text, u8 quote) {
  row::Builder out{arena.take(text.size), 0};
  if (out.bytes == nullptr) return {};
  bool follows_quote = false;
  HR_NO_UNROLL
  for (u32 i = 0; i < text.size; ++i) {
    follows_quote = text.bytes[i] == quote && !follows_quote;
    if (!follows_quote) out.add(text.bytes[i]);
  }
  return {out.bytes, static_cast<u32>(out.size)};
}

HR_DEVICE_NOINLINE Text as_utf8(row::Arena arena, Text text) {
  return row::build(arena, true, [&](row::Builder& out) { add_as_utf8(out, text); }).value;
}

HR_DEVICE Parsed parse_string(const RowsArgs& args, const Target& target, Text text,
                              bool is_quoted) {
  const u8 quote = args.format.quote;
  if (is_quoted && text.bytes[text.size] != quote) return failed(Fault::bad_quoting);
  if (is_quoted && holds_byte(text, quote)) text = without_escapes(args.arena, text, quote);
  if (args.replaces_invalid_utf8 && !is_utf8(text)) {
    if (target.is_category) return failed(Fault::odd_value);
    text = as_utf8(args.arena, text);
  }
  return parsed(view_of(text));
}

HR_DEVICE Parsed parse_boolean(Text text) {
  if (text.size == 4 && row::has_letters_at(text, 0, "true", 4)) return parsed(1);
  if (text.size == 5 && row::has_letters_at(text, 0, "false", 5)) return parsed(0);
  return failed(Fault::bad_value);
}

// Polars reads a Time as a String first.
HR_DEVICE Parsed parse_empty(const RowsArgs& args, const Target& target) {
  if (args.empty_is_null || target.is_category) return {};
  if (target.kind == Kind::time) return failed(Fault::odd_value);
  return target.kind == Kind::string ? parsed(0) : Parsed{};
}

HR_DEVICE Parsed parse_field(const RowsArgs& args, const Target& target, Text text) {
  if (text.size > 0 && text.bytes[text.size - 1] == '\r') --text.size;
  if (text.size == 0) return parse_empty(args, target);
  const bool is_quoted = args.format.has_quote && text.bytes[0] == args.format.quote;
  if (is_quoted && text.size < 2) return failed(Fault::stray_quote);
  if (is_quoted) text = row::text_between(text, 1, text.size - 1);
  HR_NO_UNROLL
  for (u32 i = 0; i < target.literal_count; ++i) {
    const Text null = args.literal(target.first_literal + i);
    if (null.size == text.size && row::same_bytes(null.bytes, text.bytes, text.size)) return {};
  }
  switch (target.kind) {
    case Kind::string: return parse_string(args, target, text, is_quoted);
    case Kind::boolean: return text.size == 0 ? Parsed{} : parse_boolean(text);
    case Kind::time:
      if (is_quoted && text.bytes[text.size] != args.format.quote)
        return failed(Fault::bad_quoting);
      return parse_moment(target, text);
    case Kind::date:
    case Kind::datetime: return text.size == 0 ? Parsed{} : parse_moment(target, text);
    default:
      while (text.size > 0 && (text.bytes[0] == ' ' || text.bytes[0] == '\t')) {
        text = row::text_between(text, 1, text.size);
      }
      return text.size == 0 ? Parsed{} : parse_number(target, text, args.decimal_point);
  }
}

// A warp's threads take their lines' columns in step, so they store side by side.
struct CsvRows {
  using Args = RowsArgs;

  static HR_DEVICE void run(const Args& args, i64 row) {
    const u32 start = args.starts[row];
    const u32 end = args.starts[row + 1] - 1;
    const Text line{args.text + start, end - start};
    if (!args.replaces_invalid_utf8 && !is_utf8(line)) args.report(Fault::invalid_utf8, line.bytes);
    if (!args.begin_row(row, !args.format.is_comment(line.bytes, line.size))) return;
    Fields fields(args, start, end);
    u32 fields_read = 0;
    HR_NO_UNROLL
    for (u32 column = 0; column < args.columns; ++column) {
      const Target& target = args.targets[column];
      if (target.field == row::no_position) {
        store(args, column, row, {}, line.bytes);
        continue;
      }
      Text text{};
      HR_NO_UNROLL
      for (; fields_read <= target.field; ++fields_read) {
        text = fields.has_next() ? fields.next() : Text{line.bytes, 0};
      }
      store(args, column, row, parse_field(args, target, text), text.bytes);
    }
    const bool ends_with_separator = fields.position() == end && end == args.added_line_end;
    if (fields.has_stray_quote()) {
      args.report(Fault::stray_quote, line.bytes);
    } else if (fields.has_next() && !args.allows_more_fields && !ends_with_separator) {
      args.report(Fault::too_many_fields, args.text + fields.position());
    }
  }
};

}  // namespace

HR_MAP_KERNEL(csv_rows, CsvRows);

}  // namespace headrace::text
