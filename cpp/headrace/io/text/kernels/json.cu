#include "headrace/column/item_layout.hpp"
#include "headrace/io/text/kernels/json_syntax.hpp"
#include "headrace/io/text/kernels/moments.hpp"

namespace headrace::text {
namespace {

constexpr u32 deepest_type = 16;

HR_DEVICE bool is_nested(const Target& target) { return target.kind >= Kind::list; }
HR_DEVICE bool has_fixed_width(const Target& target) { return target.kind < Kind::string; }
HR_DEVICE bool is_null(Text value) { return value.size == 0 || value.bytes[0] == 'n'; }
HR_DEVICE Text contents_of(Text string) { return row::text_between(string, 1, string.size - 1); }

HR_DEVICE bool is_number(Text value) {
  return value.bytes[0] == '-' || row::is_ascii_digit(value.bytes[0]);
}

// Polars reads -0 as an integer, which has no sign.
HR_DEVICE Text without_idle_sign(Text value) {
  const bool is_minus_zero = value.size == 2 && value.bytes[0] == '-' && value.bytes[1] == '0';
  return row::text_between(value, u32{is_minus_zero}, value.size);
}

HR_DEVICE_NOINLINE bool stands_for(Text escaped, Text name) {
  u32 size = 0;
  bool is_same = true;
  unescape(escaped, [&](u8 byte) {
    is_same = is_same && size < name.size && name.bytes[size] == byte;
    ++size;
  });
  return is_same && size == name.size;
}

HR_DEVICE bool is_name(Text key, bool has_escapes, Text name) {
  return has_escapes ? stands_for(key, name) : row::total_equal(key, name);
}

// Of a value that is not null.
HR_DEVICE_NOINLINE Parsed parse_fixed(const Target& target, Text value) {
  const u8 first = value.bytes[0];
  switch (target.kind) {
    case Kind::null: return failed(Fault::bad_value);
    case Kind::boolean:
      return first == 't' || first == 'f' ? parsed(u32{first == 't'}) : failed(Fault::bad_value);
    case Kind::date:
    case Kind::datetime:
      return first == '"' ? parse_moment(target, contents_of(value)) : failed(Fault::bad_value);
    default: break;
  }
  if (!is_number(value)) return failed(Fault::bad_value);
  value = without_idle_sign(value);
  if (target.kind != Kind::floating) return parse_integer(target, value);
  // A Float32 is rounded twice, as in Polars.
  row::Value<f64> number = parse_short_float(value, '.');
  if (!number.valid) number = row::parse_float<f64>({value, true});
  if (target.width == sizeof(f64)) return parsed_if_valid(number);
  return parsed_if_valid<f32>({static_cast<f32>(number.value), number.valid});
}

// What Polars prints for another value where it wants a String, if that is a part of the value's
// text, and otherwise nothing. A float of up to 15 digits only loses its last zeros.
HR_DEVICE_NOINLINE Text as_printed(Text value) {
  constexpr u32 longest_exact = 16;
  if (value.bytes[0] == 't' || value.bytes[0] == 'f') return value;
  if (!is_number(value) || holds_byte(value, 'e') || holds_byte(value, 'E')) return {};
  if (is_whole(value)) return without_idle_sign(value);
  while (value.bytes[value.size - 1] == '0') --value.size;
  if (value.size > longest_exact + u32{value.bytes[0] == '-'}) return {};
  return {value.bytes, value.size - u32{value.bytes[value.size - 1] == '.'}};
}

HR_DEVICE void add_unescaped(row::Builder& out, Text text) {
  unescape(text, [&](u8 byte) { out.add(byte); });
}

HR_DEVICE Parsed parse_string(const RowsArgs& args, const Target& target, Text value) {
  if (value.bytes[0] != '"') {
    const Text text = as_printed(value);
    return target.is_category || text.size == 0 ? failed(Fault::odd_value) : parsed(view_of(text));
  }
  const Text text = contents_of(value);
  if (!holds_byte(text, '\\')) return parsed(view_of(text));
  row::Builder out{args.arena.take(text.size), 0};
  if (out.bytes != nullptr) add_unescaped(out, text);
  return parsed(view_of({out.bytes, static_cast<u32>(out.size)}));
}

// Writes valid JSON as column/item_layout.hpp has it, with a stack in place of recursion.
class NestedWriter {
 public:
  HR_DEVICE NestedWriter(const RowsArgs& args, row::Builder& out) : args_(args), out_(out) {}

  HR_DEVICE Fault write(const Target& target, Text value) {
    open(target, value);
    HR_NO_UNROLL
    while (depth_ > 0 && fault_ == Fault::none) {
      Container& container = open_[depth_ - 1];
      if (container.written == container.count) {
        --depth_;
      } else {
        write_item(container);
      }
    }
    return fault_;
  }

 private:
  // Small, since a thread's stack beyond 1 KiB makes the driver reserve more memory.
  struct Container {
    const u8* next;  // After the opening bracket, or after a list's latest element.
    u32 target;
    u32 start;
    u32 count;
    u32 written;
  };

  [[nodiscard]] HR_DEVICE bool has_table(const Target& target) const {
    return target.kind == Kind::structure || !has_fixed_width(args_.targets[target.first_child]);
  }

  HR_DEVICE void open(const Target& target, Text value) {
    const bool is_list = target.kind == Kind::list;
    if (value.bytes[0] != (is_list ? '[' : '{') || depth_ == deepest_type) {
      fault_ = Fault::odd_value;
      return;
    }
    const JsonItems items = JsonItems::at(value.bytes);
    u32 count = is_list ? 0 : target.child_count;
    Text key{};
    for (JsonItems counted = items; is_list && counted.next(key, value);) ++count;
    open_[depth_++] = {items.cursor.at, static_cast<u32>(&target - args_.targets),
                       static_cast<u32>(out_.size), count, 0};
    if (has_table(target)) out_.size += u64{count} * item_entry_bytes;
  }

  // Empty if there is none.
  HR_DEVICE Text find_member(JsonItems members, Text name) {
    Text found{};
    for (Text key{}, value{}; members.next(key, value);) {
      if (!is_name(key, holds_byte(key, '\\'), name)) continue;
      if (found.size > 0) fault_ = Fault::repeated_key;
      found = value;
    }
    return found;
  }

  HR_DEVICE Parsed parse_item(const Target& target, Text value) {
    const Parsed item = is_null(value) ? Parsed{} : parse_fixed(target, value);
    if (item.fault == Fault::none) return item;
    // For these two, Polars tries a cast.
    const bool is_odd = target.kind == Kind::null || target.kind == Kind::boolean;
    if (is_odd || item.fault != Fault::bad_value || !args_.ignores_errors) {
      fault_ = is_odd ? Fault::odd_value : item.fault;
    }
    return item;
  }

  HR_DEVICE void add_bits(u128 bits, u32 width) {
    HR_NO_UNROLL
    for (u32 i = 0; i < width; ++i, bits >>= 8) out_.add(static_cast<u8>(bits));
  }

  HR_DEVICE void write_item(Container& container) {
    const Target& parent = args_.targets[container.target];
    const bool is_list = parent.kind == Kind::list;
    const u32 index = container.written++;
    const Target& target = args_.targets[parent.first_child + (is_list ? 0 : index)];
    Text value{};
    if (is_list) {
      Text key{};
      JsonItems elements{{container.next}, ']', index > 0};
      elements.next(key, value);
      container.next = elements.cursor.at;
    } else {
      value = find_member({{container.next}, '}'}, args_.literal(target.first_literal));
    }
    const auto offset = static_cast<u32>(out_.size - container.start);
    bool is_valid = !is_null(value);
    if (has_fixed_width(target)) {
      const Parsed item = parse_item(target, value);
      is_valid = item.is_valid;
      if (is_list) out_.add(u8{is_valid});
      if (is_list || is_valid) add_bits(item.bits, target.width);
      if (is_list) return;
    } else if (is_valid && is_nested(target)) {
      open(target, value);
    } else if (is_valid && value.bytes[0] == '"') {
      add_unescaped(out_, contents_of(value));
    } else if (is_valid) {
      const Text text = as_printed(value);
      if (text.size == 0) fault_ = Fault::odd_value;
      out_.add(text);
    }
    out_.set_value(container.start + (u64{index} * item_entry_bytes),
                   offset | (is_valid ? 0 : null_item));
  }

  const RowsArgs& args_;
  row::Builder& out_;
  Container open_[deepest_type];
  u32 depth_ = 0;
  Fault fault_ = Fault::none;
};

HR_DEVICE_NOINLINE Parsed parse_nested(const RowsArgs& args, const Target& target, Text value) {
  Fault fault = Fault::none;
  const row::Value<Text> bytes = row::build(args.arena, true, [&](row::Builder& out) {
    if (fault != Fault::none) return;
    fault = NestedWriter(args, out).write(target, value);
    if (out.size > largest_nested_value) fault = Fault::odd_value;
    if (fault != Fault::none) out.size = 0;
  });
  return fault == Fault::none ? parsed(view_of(bytes.value)) : failed(fault);
}

HR_DEVICE Parsed parse_value(const RowsArgs& args, const Target& target, Text value) {
  if (is_null(value)) return {};
  if (has_fixed_width(target)) return parse_fixed(target, value);
  return is_nested(target) ? parse_nested(args, target, value) : parse_string(args, target, value);
}

struct JsonRows {
  using Args = RowsArgs;

  // In a column's validity, until the row's member for it is met.
  static constexpr u8 unmet = 2;

  static HR_DEVICE void read_members(const Args& args, i64 row, JsonItems& members) {
    u32 expected = 0;  // Members tend to come in the columns' order.
    for (Text key{}, value{}; members.next(key, value);) {
      const bool has_escapes = holds_byte(key, '\\');
      u32 column = expected;
      u32 tried = 0;
      for (; tried < args.columns; ++tried, column = column + 1 < args.columns ? column + 1 : 0) {
        if (is_name(key, has_escapes, args.literal(args.targets[column].first_literal))) break;
      }
      if (tried == args.columns) continue;
      const Target& target = args.targets[column];
      if (target.validity[row] != unmet) args.report(Fault::repeated_key, key.bytes, column);
      store(args, column, row, parse_value(args, target, value), value.bytes);
      expected = column + 1 < args.columns ? column + 1 : 0;
    }
  }

  static HR_DEVICE void run(const Args& args, i64 row) {
    const Text line{args.text + args.starts[row], args.starts[row + 1] - 1 - args.starts[row]};
    JsonCursor cursor{line.bytes};
    const u8 first = cursor.peek();
    // Polars only counts the lines if no column is wanted.
    if (!args.begin_row(row, first != '\n') || args.columns == 0) return;
    if (!is_utf8(line)) args.report(Fault::invalid_utf8, line.bytes);
    for (u32 column = 0; column < args.columns; ++column) {
      args.targets[column].validity[row] = unmet;
    }
    if (first == '{') {
      JsonItems members = JsonItems::at(cursor.at);
      read_members(args, row, members);
      cursor = members.cursor;
    } else if (cursor.skip_value() && !args.ignores_errors) {
      args.report(Fault::not_an_object, line.bytes);
    }
    if (cursor.fault == Fault::none && cursor.peek() != '\n') cursor.fail();
    // Polars' parser lets a zero byte end a number or a word.
    if (cursor.fault == Fault::bad_json && *cursor.at == 0) cursor.fault = Fault::odd_value;
    if (cursor.fault != Fault::none) args.report(cursor.fault, cursor.at);
    for (u32 column = 0; column < args.columns; ++column) {
      if (args.targets[column].validity[row] == unmet) store(args, column, row, {}, line.bytes);
    }
  }
};

}  // namespace

HR_MAP_KERNEL(json_rows, JsonRows);

}  // namespace headrace::text
