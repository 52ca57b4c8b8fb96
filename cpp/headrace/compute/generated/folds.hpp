// The accumulators that need more than one addition or comparison to merge. accumulators.hpp says
// what each member is for.
#pragma once

#include "headrace/compute/generated/accumulators.hpp"
#include "headrace/compute/row/precise.hpp"

namespace headrace::generated {

// An addition returns what it added to, which tells its rounding error. The second word sums those.
template <class Output, u32 At>
struct PreciseSum : IntegerSum<Output, At, 2> {
  static constexpr MergeStep step{MergeStep::custom, At};

  template <class Update, class Inputs>
  static HR_DEVICE void merge(const Inputs& /*inputs*/, u64* into, const u64* from) {
    if ((from[At] | from[At + 1]) == 0) return;
    const auto high = bit_cast<f64>(from[At]);
    const f64 error = row::FloatPair::of_sum(Update::fetch_add_float(into + At, high), high).low;
    Update::add_float(into + At + 1, bit_cast<u64>(error + bit_cast<f64>(from[At + 1])));
  }
};

// Folds words by a commutative `Operation`. The state is xor-ed with the identity, to start at 0.
template <class Output, u32 At, class Operation>
struct Fold : NeedsNoSettling {
  using Stored = typename Output::Stored;

  static HR_DEVICE u64 to_word(Stored value) {
    if constexpr (is_same<Stored, f64>) return bit_cast<u64>(value);
    return static_cast<u64>(value);
  }
  static HR_DEVICE Stored from_word(u64 word) {
    if constexpr (is_same<Stored, f64>) return bit_cast<f64>(word);
    return static_cast<Stored>(word);
  }
  static HR_DEVICE u64 identity() { return to_word(static_cast<Stored>(Operation::identity)); }

  template <class Row>
  static HR_DEVICE void start(const Row& row, u32 /*index*/, u64* slot) {
    const auto argument = Output::of(row);
    slot[At] = argument.valid ? to_word(argument.value) ^ identity() : 0;
  }

  static constexpr MergeStep step{MergeStep::custom, At};

  template <class Update, class Inputs>
  static HR_DEVICE void merge(const Inputs& /*inputs*/, u64* into, const u64* from) {
    const auto other = row::wrapping(from_word(from[At] ^ identity()));
    Update::modify(into + At, [other](u64 held) {
      const auto own = row::wrapping(from_word(held ^ identity()));
      return to_word(static_cast<Stored>(Operation::apply(own, other))) ^ identity();
    });
  }

  static HR_DEVICE row::Value<Stored> result(const u64* slot, row::Fault /*fault*/) {
    return {from_word(slot[At] ^ identity()), true};
  }
};

struct Multiplication {
  static constexpr int identity = 1;
  template <class T>
  static HR_DEVICE T apply(T a, T b) {
    return a * b;
  }
};

template <bool IsExclusive>
struct Disjunction {
  static constexpr int identity = 0;
  template <class T>
  static HR_DEVICE T apply(T a, T b) {
    return IsExclusive ? a ^ b : a | b;
  }
};

template <class Output, u32 At>
using Product = Fold<Output, At, Multiplication>;
template <class Output, u32 At>
using BitOr = Fold<Output, At, Disjunction<false>>;
template <class Output, u32 At>
using BitXor = Fold<Output, At, Disjunction<true>>;

}  // namespace headrace::generated
