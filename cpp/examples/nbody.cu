// nbody [BODIES [STEPS [PICTURE.ppm]]]: a spinning disc of bodies that attract each other, and
// merge when they touch. It checks that mass and momentum are conserved.
#include <cmath>

#include "examples/program.hpp"
#include "headrace/heap/heap.hpp"

namespace nbody {

namespace heap = headrace::heap;
using headrace::u32;
using heap::Ref;

struct Universe {
  static constexpr float time_step = 0.005F;
  static constexpr float softening = 1e-3F;  // Added to squared distances.
  u32 bodies;                                // At the start, when each has a mass of one.

  [[nodiscard]] HR_HOST_DEVICE float gravity() const { return 1.0F / bodies; }
  [[nodiscard]] HR_HOST_DEVICE float radius(u32 mass) const {
    return 0.2F * cbrtf(mass) / sqrtf(bodies);
  }
};

struct Body;
using Bodies = heap::View<Body>;

struct Body : heap::Object {
  heap::Array<float, 2> position = field();
  heap::Array<float, 2> velocity = field();
  u32& mass = field();
  Ref<Body>& absorber = field();  // A greater body that this one touches.

  [[nodiscard]] HR_DEVICE float squared_distance(const Body& other) const {
    const float x = other.position[0] - position[0];
    const float y = other.position[1] - position[1];
    return (x * x) + (y * y);
  }

  HR_DEVICE void accelerate(const Bodies& bodies, const Universe& universe) {
    float pull[2] = {};
    bodies.for_each<Body>([&](const Body& other) {
      const float squared = squared_distance(other) + Universe::softening;
      const float strength = other.mass / (squared * sqrtf(squared));
      for (u32 axis : {0, 1}) pull[axis] += strength * (other.position[axis] - position[axis]);
    });
    for (u32 axis : {0, 1}) velocity[axis] += pull[axis] * universe.gravity() * Universe::time_step;
  }

  HR_DEVICE void move() {
    for (u32 axis : {0, 1}) position[axis] += velocity[axis] * Universe::time_step;
  }

  HR_DEVICE void find_absorber(const Bodies& bodies, const Universe& universe) {
    Ref<Body> found;
    const float own_radius = universe.radius(mass);
    bodies.for_each<Body>([&](const Body& other) {
      if (other.mass < mass || (other.mass == mass && other.handle() <= handle())) return;
      const float reach = own_radius + universe.radius(other.mass);
      if (squared_distance(other) < reach * reach) found = ref_to(other);
    });
    absorber = found;
  }

  // Only a body without an absorber absorbs, so nothing changes that another thread is reading.
  HR_DEVICE void absorb(const Bodies& bodies) {
    if (absorber) return;
    bodies.for_each<Body>([&](const Body& other) {
      if (other.absorber != ref_to(*this)) return;
      mass += other.mass;
      const float share = static_cast<float>(other.mass) / mass;
      for (u32 axis : {0, 1}) {
        position[axis] += share * (other.position[axis] - position[axis]);
        velocity[axis] += share * (other.velocity[axis] - velocity[axis]);
      }
      other.mass = 0;
    });
  }

  HR_DEVICE void vanish(const Bodies& bodies) {
    if (mass == 0) bodies.destroy(ref_to(*this));
  }

  HR_DEVICE u32 weigh() { return mass; }
  HR_DEVICE float coordinate(u32 axis) { return position[axis]; }
  HR_DEVICE float momentum(u32 axis) { return mass * velocity[axis]; }
};

struct Scatter {
  HR_DEVICE void operator()(Body& body, u32 index) const {
    const float radius = sqrtf(chance(2 * index));
    const float angle = 6.2831853F * chance((2 * index) + 1);
    body.position[0] = radius * cosf(angle);
    body.position[1] = radius * sinf(angle);
    body.velocity[0] = -body.position[1];
    body.velocity[1] = body.position[0];
    body.mass = 1;
    body.absorber = {};
  }

  static HR_DEVICE float chance(u32 seed) { return heap::detail::scramble(seed + 1) * 0x1p-32F; }
};

void draw(heap::Heap<Body>& bodies, const Universe& universe, const std::string& path) {
  constexpr int side = 800;
  constexpr float scale = side / 4.0F;
  const auto xs = bodies.column<Body, float>(heap::method<&Body::coordinate>(0U));
  const auto ys = bodies.column<Body, float>(heap::method<&Body::coordinate>(1U));
  const auto masses = bodies.column<Body, u32>(heap::method<&Body::weigh>());
  std::vector<example::Colour> pixels(side * side);
  for (std::size_t i = 0; i < masses.size(); ++i) {
    const auto radius = static_cast<int>(scale * universe.radius(masses[i]));
    for (int dy = -radius; dy <= radius; ++dy) {
      for (int dx = -radius; dx <= radius; ++dx) {
        const long x = std::lround(scale * xs[i]) + (side / 2) + dx;
        const long y = std::lround(scale * ys[i]) + (side / 2) + dy;
        if (std::hypot(dx, dy) > radius || x < 0 || y < 0 || x >= side || y >= side) continue;
        pixels[(y * side) + x] = {255, 220, 150};
      }
    }
  }
  example::write_picture(path, side, pixels);
}

void simulate(const example::Options& options) {
  const Universe universe{options.size};
  heap::Heap<Body> bodies((std::size_t{options.size} * 32) + 4096);
  example::require(bodies.create_many<Body>(options.size, Scatter{}), "the bodies fit");
  const auto momentum = [&](u32 axis) {
    return bodies.reduce<Body>(0.0, heap::method<&Body::momentum>(axis)) / options.size;
  };
  const std::array<double, 2> first_momentum{momentum(0), momentum(1)};

  for (unsigned step = 1; step <= options.steps; ++step) {
    bodies.parallel_do<Body>(heap::method<&Body::accelerate>(universe));
    bodies.parallel_do<Body>(heap::method<&Body::move>());
    bodies.parallel_do<Body>(heap::method<&Body::find_absorber>(universe));
    bodies.parallel_do<Body>(heap::method<&Body::absorb>());
    bodies.parallel_do<Body>(heap::method<&Body::vanish>());
    if (step % headrace::divide_up(options.steps, 10U) != 0) continue;

    bodies.compact();
    example::require(bodies.reduce<Body>(0U, heap::method<&Body::weigh>()) == options.size,
                     "mass is conserved");
    for (const u32 axis : {0, 1}) {
      example::require(std::abs(momentum(axis) - first_momentum[axis]) < 1e-3,
                       "momentum is conserved");
    }
    std::printf("step %u: %lu bodies\n", step, bodies.statistics().objects());
  }
  if (!options.picture.empty()) draw(bodies, universe, options.picture);
}

}  // namespace nbody

int main(int argc, char** argv) {
  return example::run(argc, argv, {8192, 100}, 1 << 18, nbody::simulate);
}
