// The rules of Wa-Tor, apart from how its animals are stored. Fish and sharks live on a torus. In a
// step the fish move and breed, and then the sharks hunt, move, breed and starve.
//
// Each half of a step is two passes: every animal asks for a neighbouring cell, and then one of
// those that asked for a cell gets it. Chance is a hash of place and time, so the outcome does not
// depend on the order of threads.
#pragma once

#include "headrace/heap/core/words.hpp"

namespace wator {

using headrace::i64;
using headrace::u16;
using headrace::u32;
using headrace::u64;
using headrace::u8;

enum Species : u8 { water, fish, shark };

inline constexpr u32 fish_percent = 45;
inline constexpr u32 shark_percent = 10;
inline constexpr u8 fish_breeding_age = 3;
inline constexpr u8 shark_breeding_age = 6;
inline constexpr u8 starving_hunger = 3;

struct alignas(4) Position {
  u16 x;
  u16 y;
};

// An animal's wish is a direction, with `to_eat` if a fish is there, or `to_stay`.
inline constexpr u8 directions = 4;
inline constexpr u8 to_eat = 4;
inline constexpr u8 to_stay = 8;

struct Ocean {
  // A byte for each cell: its species, and above that a bit for each neighbour that asks for it.
  static constexpr u32 request_shift = 4;
  static constexpr u32 species_mask = 3;

  u8* cells;
  u32 width;
  u32 height;
  u32 step;

  [[nodiscard]] HR_HOST_DEVICE u32 size() const { return width * height; }
  [[nodiscard]] HR_HOST_DEVICE u32 index(Position at) const { return (at.y * width) + at.x; }
  [[nodiscard]] HR_HOST_DEVICE Position position(u32 cell) const {
    return {static_cast<u16>(cell % width), static_cast<u16>(cell / width)};
  }

  [[nodiscard]] HR_DEVICE Position neighbour(Position at, u32 direction) const {
    const u32 size = direction % 2 == 0 ? width : height;
    const u32 from = direction % 2 == 0 ? at.x : at.y;
    const u32 forwards = from + 1 == size ? 0 : from + 1;
    const auto to =
        static_cast<u16>((direction & 2) == 0 ? forwards : (from == 0 ? size : from) - 1);
    return direction % 2 == 0 ? Position{to, at.y} : Position{at.x, to};
  }

  [[nodiscard]] HR_DEVICE u32 species_at(Position at) const {
    return cells[index(at)] & species_mask;
  }

  // Chooses a neighbour, and tells it so.
  [[nodiscard]] HR_DEVICE u8 ask(Position at, Species species, u8 hunger) const {
    u32 free = 0;
    u32 food = 0;
    HR_UNROLL
    for (u32 direction = 0; direction < directions; ++direction) {
      const u32 there = species_at(neighbour(at, direction));
      free |= u32{there == water} << direction;
      food |= u32{species == shark && there == fish} << direction;
    }
    if ((free | food) == 0 || hunger == starving_hunger) return to_stay;
    const u32 direction = choose(food != 0 ? food : free, index(at));
    const u32 target = index(neighbour(at, direction));
    headrace::atomic_or(reinterpret_cast<u32*>(cells) + (target / 4),
                        1U << ((8 * (target % 4)) + request_shift + direction));
    return static_cast<u8>(direction | (food != 0 ? to_eat : 0));
  }

  // The winner then overwrites the cell. To the others that looks the same as losing.
  [[nodiscard]] HR_DEVICE bool grants(u32 target, u8 wish) const {
    const u32 requests = cells[target] >> request_shift;
    return requests != 0 && choose(requests, target) == wish % directions;
  }

  [[nodiscard]] HR_DEVICE u32 choose(u32 options, u32 cell) const {
    const u32 chance = headrace::heap::detail::scramble(cell + (step * 0x9e3779b1U)) >> 8;
    const u32 skipped = (chance * headrace::count_ones(options)) >> 24;
    HR_UNROLL
    for (u32 i = 0; i < directions - 1; ++i) options &= options - (i < skipped ? 1 : 0);
    return headrace::trailing_zeros(options);
  }
};

HR_HOST_DEVICE Species first_species(u32 cell) {
  const u32 chance = headrace::heap::detail::scramble(~cell) % 100;
  if (chance < fish_percent) return fish;
  return chance < fish_percent + shark_percent ? shark : water;
}

HR_HOST_DEVICE u8 breeding_age(Species species) {
  return species == fish ? fish_breeding_age : shark_breeding_age;
}

HR_HOST_DEVICE u8 first_age(u32 cell, Species species) {
  return (headrace::heap::detail::scramble(cell) >> 8) % breeding_age(species);
}

// Ages an animal by a step, and says whether it leaves a child behind.
HR_DEVICE bool breeds(u8& age, Species species, bool moves) {
  const bool is_ready = age == breeding_age(species);
  if (!is_ready || moves) age = is_ready ? 0 : age + 1;
  return is_ready && moves;
}

// Its sum over all animals tells two worlds apart.
HR_DEVICE u64 fingerprint(u32 cell, Species species, u8 age, u8 hunger) {
  using headrace::heap::detail::scramble;
  return scramble(scramble(cell) + (species << 16) + (age << 8) + hunger);
}

}  // namespace wator
