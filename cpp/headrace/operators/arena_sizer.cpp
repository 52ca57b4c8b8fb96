#include "headrace/operators/arena_sizer.hpp"

#include <algorithm>

#include "headrace/device/error.hpp"

namespace headrace {
namespace {

constexpr double guessed_bytes_per_row = 32;
// Results keep their whole arena alive, so it is only a little larger than the last need.
constexpr double margin = 1.125;
constexpr std::size_t spare_bytes = 256;

std::size_t with_margin(double bytes) {
  return static_cast<std::size_t>(bytes * margin) + spare_bytes;
}

}  // namespace

ArenaSizer::Launch ArenaSizer::first_try(i64 rows_left) const {
  const double per_row = bytes_per_row_ > 0 ? bytes_per_row_ : guessed_bytes_per_row;
  const auto fitting = static_cast<i64>(static_cast<double>(usual_bytes_) / per_row);
  const i64 most = std::clamp<i64>(fitting, 1, most_rows_);
  const i64 rows = divide_up(rows_left, divide_up(rows_left, most));
  return {rows, with_margin(std::min(per_row * static_cast<double>(rows),
                                     static_cast<double>(usual_bytes_)))};
}

ArenaSizer::Launch ArenaSizer::next_try(Launch refused, row::ArenaUse use) {
  if (use.largest_refused > row::longest_text) {
    fail(ErrorKind::compute, "an expression makes a value of more than ", row::longest_text,
         " bytes, which is the most that one can hold");
  }
  const auto requested = static_cast<double>(use.requested);
  const std::size_t usual = with_margin(static_cast<double>(usual_bytes_));
  // Fewer rows would not make the largest value smaller.
  if (refused.rows == 1 || use.requested <= usual + use.largest_refused) {
    const std::size_t doubled = std::min(2 * refused.arena_bytes, usual);
    return {refused.rows, std::max(with_margin(requested), doubled)};
  }
  const double share = std::min(static_cast<double>(usual_bytes_) / requested, 0.5);
  most_rows_ = std::max<i64>(static_cast<i64>(static_cast<double>(refused.rows) * share), 1);
  return {most_rows_, usual};
}

void ArenaSizer::succeeded(Launch launch, row::ArenaUse use) {
  bytes_per_row_ = static_cast<double>(use.requested + 1) / static_cast<double>(launch.rows);
  most_rows_ = std::max(most_rows_, 4 * launch.rows);
}

}  // namespace headrace
