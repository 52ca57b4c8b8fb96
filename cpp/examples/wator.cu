// wator [SIDE [STEPS [PICTURE.ppm]]]: runs Wa-Tor, and checks now and then that the heap and the
// ocean agree.
#include "examples/wator.hpp"

#include "examples/program.hpp"
#include "headrace/memory/pool.hpp"

namespace {

void check(wator::World& world, unsigned step) {
  const std::vector<wator::u8> cells = world.cells();
  const wator::heap::Statistics statistics = world.statistics();
  const wator::Census census = world.census();
  const wator::u64 fish = std::ranges::count(cells, wator::fish);
  const wator::u64 sharks = std::ranges::count(cells, wator::shark);
  example::require(world.fits(), "every animal finds room");
  example::require(statistics.types[0].objects == fish && statistics.types[1].objects == sharks &&
                       census.animals == fish + sharks,
                   "there is an object for each cell that holds an animal");
  example::require(census.misplaced == 0, "every animal is in its cell");
  std::printf("step %u: %lu fish, %lu sharks, %.1f%% fragmentation\n", step, fish, sharks,
              100 * statistics.fragmentation());
}

void simulate(const example::Options& options) {
  const unsigned side = options.size;
  // Each sort takes a new allocation, which a pool makes cheap.
  headrace::Device& device = wator::heap::default_device();
  const headrace::StreamLease stream = device.lease_stream();
  wator::World world(side, side, wator::ample_heap_bytes(side, side),
                     {*stream, headrace::default_pool(device)});
  for (unsigned step = 1; step <= options.steps; ++step) {
    world.step(true);
    if (step % headrace::divide_up(options.steps, 10U) == 0) check(world, step);
  }
  if (options.picture.empty()) return;
  constexpr std::array<example::Colour, 3> colours{{{10, 30, 70}, {90, 200, 140}, {240, 90, 70}}};
  std::vector<example::Colour> pixels;
  for (const wator::u8 species : world.cells()) pixels.push_back(colours.at(species));
  example::write_picture(options.picture, side, pixels);
}

}  // namespace

int main(int argc, char** argv) { return example::run(argc, argv, {1024, 500}, 16384, simulate); }
