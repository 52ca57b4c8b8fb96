// Wa-Tor with its animals on the heap. Cells know only their species, which keeps the ocean small
// enough for the GPU's cache. A fish learns that it has been eaten by finding a shark in its cell.
#pragma once

#include <vector>

#include "examples/wator_rules.hpp"
#include "headrace/heap/heap.hpp"

namespace wator {

namespace heap = headrace::heap;

struct Fish;
struct Shark;
using Animals = heap::View<Fish, Shark>;

struct Animal : heap::Object {
  Position& at = field();
  u8& age = field();
  u8& wish = field();

  HR_DEVICE void init(Position birthplace) {
    at = birthplace;
    age = 0;
  }
};

struct Fish : Animal {
  static constexpr Species species = fish;

  HR_DEVICE void plan(const Animals& animals, const Ocean& ocean) {
    if (ocean.species_at(at) == fish) {
      wish = ocean.ask(at, fish, 0);
    } else {
      animals.destroy(ref_to(*this));
    }
  }

  HR_DEVICE void swim(const Animals& animals, const Ocean& ocean) {
    const Position from = at;
    const Position to = ocean.neighbour(from, wish);
    const bool moves = wish != to_stay && ocean.grants(ocean.index(to), wish);
    const bool has_child = breeds(age, fish, moves) && animals.create<Fish>(from);
    if (!moves) return;
    at = to;
    ocean.cells[ocean.index(to)] = fish;
    if (!has_child) ocean.cells[ocean.index(from)] = water;
  }
};

struct Shark : Animal {
  static constexpr Species species = shark;
  u8& hunger = field();

  HR_DEVICE void init(Position birthplace) {
    Animal::init(birthplace);
    hunger = 0;
  }

  HR_DEVICE void plan(const Ocean& ocean) { wish = ocean.ask(at, shark, hunger); }

  HR_DEVICE void hunt(const Animals& animals, const Ocean& ocean) {
    const Position from = at;
    const Position to = ocean.neighbour(from, wish);
    const bool starves = hunger == starving_hunger;
    const bool moves = wish != to_stay && ocean.grants(ocean.index(to), wish);
    hunger = moves && (wish & to_eat) != 0 ? 0 : hunger + 1;
    const bool has_child = breeds(age, shark, moves) && animals.create<Shark>(from);
    if (moves) {
      at = to;
      ocean.cells[ocean.index(to)] = shark;
    }
    if (starves || (moves && !has_child)) ocean.cells[ocean.index(from)] = water;
    if (starves) animals.destroy(ref_to(*this));
  }
};

template <class T>
struct Settle {
  Ocean ocean;
  const u32* homes;

  HR_DEVICE void operator()(T& animal, u32 index) const {
    const u32 cell = homes[index];
    animal.init(ocean.position(cell));
    animal.age = first_age(cell, T::species);
    ocean.cells[cell] = T::species;
  }
};

// Animals in one stretch of a row look at the same few cache lines.
struct Stretch {
  static constexpr u32 cells = 256;
  Ocean ocean;

  HR_DEVICE u32 operator()(const Shark& animal) const { return ocean.index(animal.at) / cells; }

  HR_DEVICE u32 operator()(const Fish& animal) const {
    return ocean.species_at(animal.at) == fish ? ocean.index(animal.at) / cells : heap::discard;
  }
};

struct Census {
  u64 animals;
  u64 misplaced;  // Animals whose cell does not know of them.
  u64 fingerprint;

  HR_HOST_DEVICE Census operator+(const Census& other) const {
    return {animals + other.animals, misplaced + other.misplaced, fingerprint + other.fingerprint};
  }
};

struct CountAnimal {
  Ocean ocean;

  HR_DEVICE Census operator()(const Fish& animal) const {
    const u32 cell = ocean.index(animal.at);
    return {1, ocean.species_at(animal.at) != fish, fingerprint(cell, fish, animal.age, 0)};
  }

  HR_DEVICE Census operator()(const Shark& animal) const {
    const u32 cell = ocean.index(animal.at);
    return {1, ocean.species_at(animal.at) != shark,
            fingerprint(cell, shark, animal.age, animal.hunger)};
  }
};

inline namespace HR_TARGET {

// For an animal in every cell, and for each of a GPU's warps to open a block at once.
inline std::size_t ample_heap_bytes(u32 width, u32 height) {
  return (std::size_t{width} * height * 8) + (heap::targets_gpu ? 8 << 20 : 1 << 16);
}

class World {
 public:
  // Each side has 2 to 65,535 cells.
  World(u32 width, u32 height, std::size_t heap_bytes, heap::Memory memory = {})
      : memory_(memory),
        animals_(heap_bytes, memory),
        cells_(memory.allocate(headrace::round_up(width * height, 4U))),
        ocean_{cells_.data(), width, height, 0} {
    memory.stream().fill(cells_.data(), water, cells_.size());
    is_settled_ = settle<Fish>() && settle<Shark>();
    animals_.parallel_do<Fish>(heap::method<&Fish::plan>(ocean_));
  }

  void step(bool sorts) {
    move();
    prepare(sorts);
  }

  void move() {
    animals_.parallel_do<Fish>(heap::method<&Fish::swim>(ocean_));
    animals_.parallel_do<Shark>(heap::method<&Shark::plan>(ocean_));
    animals_.parallel_do<Shark>(heap::method<&Shark::hunt>(ocean_));
    ++ocean_.step;
  }

  // The fish plan the next step, and the eaten ones go.
  // Animals wander away from those that they are stored with, and when a population collapses, its
  // survivors are spread over all its blocks, whatever the allocator does. Sorting mends both.
  void prepare(bool sorts) {
    if (sorts) animals_.sort(headrace::divide_up(ocean_.size(), Stretch::cells), Stretch{ocean_});
    animals_.parallel_do<Fish>(heap::method<&Fish::plan>(ocean_));
  }

  // Whether every animal so far has found room in the heap.
  bool fits() { return is_settled_ && !animals_.ran_out(); }
  heap::Statistics statistics() { return animals_.statistics(); }
  Census census() { return animals_.reduce<Animal>(Census{}, CountAnimal{ocean_}); }
  // Each cell's species, row by row.
  std::vector<u8> cells() {
    std::vector<u8> species = memory_.download(cells_.data(), ocean_.size());
    for (u8& cell : species) cell &= Ocean::species_mask;
    return species;
  }

 private:
  template <class T>
  bool settle() {
    std::vector<u32> homes;
    for (u32 cell = 0; cell < ocean_.size(); ++cell) {
      if (first_species(cell) == T::species) homes.push_back(cell);
    }
    const headrace::Buffer copy = memory_.upload(homes);
    return animals_.create_many<T>(homes.size(), Settle<T>{ocean_, copy.as<u32>()});
  }

  heap::Memory memory_;
  heap::Heap<Fish, Shark> animals_;
  headrace::Buffer cells_;
  Ocean ocean_;
  bool is_settled_ = false;
};

}  // namespace HR_TARGET
}  // namespace wator
