// Wa-Tor without the heap: a thread takes a cell, and an animal's state moves from cell to cell.
// The rules are the example's, so every version ends in the same world.
#pragma once

#include "bench/heap/rig.hpp"
#include "examples/wator_rules.hpp"

namespace headrace::bench {

// The ways to store animals. Each has `load`, `store`, `add`, `move` and `remove`.
struct AnimalState {
  u8 age;
  u8 hunger;
};

// No allocation, no references, and a byte for each field, of which a fish touches only its own.
struct InArrays {
  static constexpr u32 cell_bytes = 2;
  u8* ages;
  u8* hungers;

  static InArrays in(u8* memory, u32 cells) { return {memory, memory + cells}; }

  [[nodiscard]] HR_DEVICE AnimalState load(u32 cell, wator::Species species) const {
    return {ages[cell], species == wator::shark ? hungers[cell] : u8{0}};
  }
  HR_DEVICE void store(u32 cell, wator::Species species, AnimalState state) const {
    ages[cell] = state.age;
    if (species == wator::shark) hungers[cell] = state.hunger;
  }
  static HR_DEVICE bool add(u32 /*cell*/) { return true; }
  static HR_DEVICE void move(u32 /*from*/, u32 /*to*/) {}
  static HR_DEVICE void remove(u32 /*cell*/) {}
};

// The fields of the example's animals, as a structure.
struct AnimalRecord {
  wator::Position at;
  AnimalState state;
  u8 wish;
};

struct InStructures {
  static constexpr u32 cell_bytes = sizeof(AnimalRecord);
  AnimalRecord* records;

  static InStructures in(u8* memory, u32 /*cells*/) {
    return {reinterpret_cast<AnimalRecord*>(memory)};
  }

  [[nodiscard]] HR_DEVICE AnimalState load(u32 cell, wator::Species /*species*/) const {
    return records[cell].state;
  }
  HR_DEVICE void store(u32 cell, wator::Species /*species*/, AnimalState state) const {
    records[cell].state = state;
  }
  static HR_DEVICE bool add(u32 /*cell*/) { return true; }
  static HR_DEVICE void move(u32 /*from*/, u32 /*to*/) {}
  static HR_DEVICE void remove(u32 /*cell*/) {}
};

struct InMalloc {
  static constexpr u32 cell_bytes = sizeof(void*);
  AnimalRecord** records;

  static InMalloc in(u8* memory, u32 /*cells*/) {
    return {reinterpret_cast<AnimalRecord**>(memory)};
  }

  [[nodiscard]] HR_DEVICE AnimalState load(u32 cell, wator::Species /*species*/) const {
    return records[cell]->state;
  }
  HR_DEVICE void store(u32 cell, wator::Species /*species*/, AnimalState state) const {
    records[cell]->state = state;
  }
  [[nodiscard]] HR_DEVICE bool add(u32 cell) const {
    records[cell] = static_cast<AnimalRecord*>(device_malloc(sizeof(AnimalRecord)));
    return records[cell] != nullptr;
  }
  HR_DEVICE void move(u32 from, u32 to) const { records[to] = records[from]; }
  HR_DEVICE void remove(u32 cell) const { device_free(records[cell]); }
};

struct CellTotals {
  u64 fingerprint;
  u64 refusals;
};

template <class Storage>
struct Cells {
  // The wish of a cell that holds no animal of the species whose turn it is.
  static constexpr u8 idle = 0xff;

  wator::Ocean ocean;
  Storage storage;
  u8* wishes;
  CellTotals* totals;

  HR_DEVICE void plan(wator::Position at, wator::Species species) const {
    const u32 cell = ocean.index(at);
    const bool acts = ocean.species_at(at) == species;
    wishes[cell] = acts ? ocean.ask(at, species, storage.load(cell, species).hunger) : idle;
  }

  HR_DEVICE void act(wator::Position at, wator::Species species) const {
    const u32 from = ocean.index(at);
    const u8 wish = wishes[from];
    if (wish == idle) return;
    AnimalState state = storage.load(from, species);
    if (species == wator::shark && state.hunger == wator::starving_hunger) {
      storage.remove(from);
      ocean.cells[from] = wator::water;
      return;
    }
    const u32 to = ocean.index(ocean.neighbour(at, wish));
    const bool moves = wish != wator::to_stay && ocean.grants(to, wish);
    const bool eats = species == wator::shark && moves && (wish & wator::to_eat) != 0;
    if (species == wator::shark) state.hunger = eats ? 0 : state.hunger + 1;
    const bool breeds = wator::breeds(state.age, species, moves);
    if (eats) storage.remove(to);
    if (moves) storage.move(from, to);
    storage.store(moves ? to : from, species, state);
    if (!moves) return;
    ocean.cells[to] = species;
    if (!breeds || !add(from, species, 0)) ocean.cells[from] = wator::water;
  }

  [[nodiscard]] HR_DEVICE bool add(u32 cell, wator::Species species, u8 age) const {
    const bool added = storage.add(cell);
    if (added) storage.store(cell, species, {age, 0});
    if (!added) atomic_add(&totals->refusals, u64{1});
    return added;
  }
};

// A block of threads takes a run of cells in each of some rows, so nothing divides by the width.
template <class Storage, wator::Species Species, bool Plans>
struct Sweep {
  using Shared = NoShared;
  static constexpr u32 rows = 4;
  Cells<Storage> cells;
  u32 runs;

  HR_DEVICE void operator()(Shared& /*shared*/) const {
    const u32 x = ((block_index() % runs) * heap::tuning::pass_threads) + thread_index();
    const u32 top = block_index() / runs * rows;
    if (x >= cells.ocean.width) return;
    HR_UNROLL
    for (u32 y = top; y < top + rows; ++y) {
      const wator::Position at{static_cast<u16>(x), static_cast<u16>(y)};
      if (y < cells.ocean.height) Plans ? cells.plan(at, Species) : cells.act(at, Species);
    }
  }
};

// Fills the ocean, or sums its fingerprint and empties it.
template <class Storage>
struct OpenOrClose {
  Cells<Storage> cells;
  bool opens;

  HR_DEVICE void operator()(i64 index) const {
    const auto cell = static_cast<u32>(index);
    const auto species =
        opens ? wator::first_species(cell) : static_cast<wator::Species>(cells.ocean.cells[cell]);
    if (species == wator::water) return;
    if (opens) {
      if (cells.add(cell, species, wator::first_age(cell, species)))
        cells.ocean.cells[cell] = species;
      return;
    }
    const AnimalState state = cells.storage.load(cell, species);
    atomic_add(&cells.totals->fingerprint,
               wator::fingerprint(cell, species, state.age, state.hunger));
    cells.storage.remove(cell);
  }
};

inline namespace HR_TARGET {

struct CellRun {
  CellTotals totals;
  f64 seconds;
};

template <class Storage, wator::Species Species, bool Plans>
void sweep(const Rig& rig, const Cells<Storage>& cells) {
  using Work = Sweep<Storage, Species, Plans>;
  const u32 runs = divide_up(cells.ocean.width, heap::tuning::pass_threads);
  heap::launch_blocks(rig.stream(), runs * divide_up(cells.ocean.height, Work::rows),
                      Work{cells, runs});
}

template <class Storage>
CellRun run_in_cells(Rig& rig, u32 width, u32 height, u32 steps) {
  const u32 size = width * height;
  const Buffer ocean = rig.zeroed(round_up(size, 4U));
  const Buffer wishes = rig.zeroed(size);
  const Buffer storage = rig.zeroed(std::size_t{size} * Storage::cell_bytes);
  const Buffer totals = rig.zeroed(sizeof(CellTotals));
  Cells<Storage> cells{{ocean.data(), width, height, 0},
                       Storage::in(storage.data(), size),
                       wishes.data(),
                       totals.as<CellTotals>()};
  rig.each(size, OpenOrClose<Storage>{cells, true});
  const f64 seconds = rig.seconds([&] {
    for (; cells.ocean.step < steps; ++cells.ocean.step) {
      sweep<Storage, wator::fish, true>(rig, cells);
      sweep<Storage, wator::fish, false>(rig, cells);
      sweep<Storage, wator::shark, true>(rig, cells);
      sweep<Storage, wator::shark, false>(rig, cells);
    }
  });
  rig.each(size, OpenOrClose<Storage>{cells, false});
  return {rig.memory.download(cells.totals, 1)[0], seconds};
}

}  // namespace HR_TARGET
}  // namespace headrace::bench
