#include "headrace/compute/sort.hpp"

#include <algorithm>

#include "headrace/compute/cub_calls.hpp"
#include "headrace/compute/key_columns.hpp"
#include "headrace/device/kernel.hpp"

namespace headrace {
namespace {

// One 64-bit word of a radix key, made of the null flags and values of several columns.
struct RadixWord {
  static constexpr u32 most_fields = 8;
  enum class Part : u8 { null_flag, low, high };
  struct Field {
    KeyColumn key;
    Part part;
    u32 shift;
    u32 bits;
  };
  Field fields[most_fields];
  u32 field_count;
  u32 bits;
};

struct NumberRows {
  struct Args {
    u32* rows;
  };
  static HR_DEVICE void run(const Args& args, i64 i) { args.rows[i] = static_cast<u32>(i); }
};

struct PackRadixWord {
  struct Args {
    RadixWord word;
    const u32* rows;
    u64* keys;
  };

  static HR_DEVICE void run(const Args& args, i64 i) {
    const u32 row = args.rows[i];
    u64 packed = 0;
    for (u32 f = 0; f < args.word.field_count; ++f) {
      const RadixWord::Field& field = args.word.fields[f];
      const bool valid = field.key.column.is_valid(row);
      if (field.part == RadixWord::Part::null_flag) {
        packed |= u64{valid != field.key.nulls_last} << field.shift;
      } else if (valid) {
        const u64 bits = ordered_bits(field.key, row, field.part == RadixWord::Part::high);
        const u64 flip = field.key.descending ? ~u64{0} >> (64 - field.bits) : 0;
        packed |= (bits ^ flip) << field.shift;
      }
    }
    args.keys[i] = packed;
  }
};

struct MarkRowsBefore {
  struct Args {
    const KeyColumn* keys;
    const KeyColumn* bound_keys;
    u32 key_count;
    i64 bound_row;
    u8* marks;
  };

  static HR_DEVICE void run(const Args& args, i64 row) {
    args.marks[row] = sorts_before(args.keys, row, args.bound_keys, args.bound_row, args.key_count);
  }
};

}  // namespace

HR_MAP_KERNEL(number_rows, NumberRows);
HR_MAP_KERNEL(pack_radix_word, PackRadixWord);
HR_MAP_KERNEL(mark_rows_before, MarkRowsBefore);

#ifndef __CUDACC__

namespace {

// Least significant first.
std::vector<RadixWord> radix_words(const std::vector<KeyColumn>& keys) {
  std::vector<RadixWord> words;
  const auto add = [&words](const KeyColumn& key, RadixWord::Part part, u32 bits) {
    if (words.empty() || words.back().bits + bits > 64 ||
        words.back().field_count == RadixWord::most_fields) {
      words.emplace_back();
    }
    RadixWord& word = words.back();
    word.fields[word.field_count++] = {key, part, word.bits, bits};
    word.bits += bits;
  };
  for (std::size_t i = keys.size(); i-- > 0;) {
    const KeyColumn& key = keys[i];
    const auto bits = static_cast<u32>(8 * width_of(key.storage));
    add(key, RadixWord::Part::low, std::min(bits, 64U));
    if (bits > 64) add(key, RadixWord::Part::high, 64);
    if (key.nullable) add(key, RadixWord::Part::null_flag, 1);
  }
  return words;
}

}  // namespace

Buffer sorted_rows(Workspace& workspace, const Chunk& chunk, const std::vector<SortKey>& keys) {
  const std::vector<KeyColumn> columns = sort_columns(chunk, keys);
  Buffer rows = workspace.allocate_array<u32>(chunk.rows);
  launch(workspace.stream(), number_rows, chunk.rows, {rows.as<u32>()});
  if (chunk.rows < 2) return rows;

  if (std::ranges::find(columns, Storage::view, &KeyColumn::storage) != columns.end()) {
    const Buffer described = workspace.upload(columns);
    const RowLess less{described.as<KeyColumn>(), static_cast<u32>(columns.size()),
                       static_cast<u32>(chunk.rows)};
    auto* first = rows.as<u32>();
    run_primitive(
        workspace, [=] { std::stable_sort(first, first + less.rows, less); },
        HR_ON_GPU(cub_merge_sort(scratch, first, less.rows, less)));
    return rows;
  }

  Buffer packed = workspace.allocate_array<u64>(chunk.rows);
  for (const RadixWord& word : radix_words(columns)) {
    launch(workspace.stream(), pack_radix_word, chunk.rows,
           {word, rows.as<u32>(), packed.as<u64>()});
    sort_pairs(workspace, packed, rows, static_cast<int>(word.bits));
  }
  return rows;
}

std::size_t sort_reservation(i64 rows) {
  return (2 * reserved_size(rows * sizeof(u64))) + (2 * reserved_size(rows * sizeof(u32))) +
         reserved_size(rows);
}

Selection select_before(Workspace& workspace, const Chunk& chunk, const Chunk& bound,
                        const std::vector<SortKey>& keys) {
  const Buffer own_keys = workspace.upload(sort_columns(chunk, keys));
  const Buffer bound_keys = workspace.upload(sort_columns(bound, keys));
  const Buffer marks = workspace.allocate(chunk.rows);
  launch(workspace.stream(), mark_rows_before, chunk.rows,
         {own_keys.as<KeyColumn>(), bound_keys.as<KeyColumn>(), static_cast<u32>(keys.size()),
          bound.rows - 1, marks.data()});
  return select_marked(workspace, marks, chunk.rows);
}

#endif

}  // namespace headrace
