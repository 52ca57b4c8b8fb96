// The levels of a nested column's leaves. An entry is a repetition and a definition level, and has
// a value if that is the greatest. To the value decoders, entries are the rows of a flat column.
#pragma once

#include "headrace/io/parquet/kernels/page.hpp"

namespace headrace::parquet {

struct PageRows {
  u32 started;
  u32 continues;  // Whether it does not begin by starting a row.
};

struct LeafPage {
  // Version 1 has each kind of level after its size, and then the values, in `size` bytes.
  const u8* bytes;
  u32 size;
  bool is_prefixed;
  u32 repetition_bytes;
  u32 definition_bytes;

  u8 greatest_repetition;
  u8 greatest_definition;
  u32 entries;
  u8* repetitions;
  u8* definitions;
  PageRows* rows;
  Page* values;  // Is made to describe just the values. Null if they are not wanted.
  u32 file;
  u32 column;
};

struct LeafPageArgs {
  const LeafPage* pages;
  DecodeStatus* status;
};

extern const Kernel<LeafPageArgs> leaf_level_kernel;

}  // namespace headrace::parquet
