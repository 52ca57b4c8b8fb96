#include "headrace/codec/choice/model.hpp"

#include <algorithm>
#include <array>

#include "headrace/codec/arguments.hpp"

namespace headrace::codec::choice {
namespace {

struct Speed {
  Format format;
  f64 compress;
  f64 decompress;
};

// Typical GB/s of uncompressed data on Hopper, in chunks of 64 KiB.
constexpr std::array<Speed, 7> speeds{{
    {Format::cascaded, 1100, 2300},
    {Format::ans, 800, 880},
    {Format::snappy, 75, 210},
    {Format::lz4, 75, 195},
    {Format::gdeflate, 50, 210},
    {Format::deflate, 52, 120},
    {Format::zstd, 34, 165},
}};

// Trying a slow format would take longer than compressing with a fast one.
constexpr std::size_t candidates_for_speed = 3;
constexpr f64 least_ratio_for_speed = 1.25;
// A slower format has to be this much better, as the samples are no more exact.
constexpr f64 margin = 1.01;

f64 seconds_per_byte(Format format) {
  const Speed& speed = *std::ranges::find(speeds, format, &Speed::format);
  return (1 / speed.compress + 1 / speed.decompress) / 1e9;
}

f64 cost_of(const Goal& goal, const Choice& choice) {
  if (goal.kind == Goal::Kind::ratio) return 1 / choice.ratio;
  const f64 on_link = 1 / (choice.ratio * goal.link_bytes_per_second);
  return choice.method ? on_link + seconds_per_byte(*choice.method) : on_link;
}

}  // namespace

void require_valid(const Goal& goal) {
  require(goal.kind != Goal::Kind::link || goal.link_bytes_per_second > 0,
          "the link's bandwidth is ", goal.link_bytes_per_second, ", but must be positive");
}

std::vector<Format> candidates_for(const Goal& goal) {
  std::vector<Format> formats;
  for (const Speed& speed : speeds) {
    const bool slower_than_link = goal.kind == Goal::Kind::link &&
                                  seconds_per_byte(speed.format) * goal.link_bytes_per_second >= 1;
    if (!slower_than_link) formats.push_back(speed.format);
  }
  std::ranges::stable_sort(formats, {}, seconds_per_byte);
  if (goal.kind == Goal::Kind::speed) formats.resize(candidates_for_speed);
  return formats;
}

Choice pick(const Goal& goal, std::span<const Choice> trials) {
  Choice best;
  for (const Choice& trial : trials) {
    if (goal.kind == Goal::Kind::speed) {
      if (trial.ratio >= least_ratio_for_speed) return trial;
    } else if (cost_of(goal, trial) * margin < cost_of(goal, best)) {
      best = trial;
    }
  }
  return best;
}

}  // namespace headrace::codec::choice
