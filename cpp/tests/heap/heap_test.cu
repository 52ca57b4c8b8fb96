// One translation unit holds all of the heap's tests, since each would compile its kernels again.
#include "headrace/compute/prelude.hpp"
#include "headrace/device/module_cache.hpp"
#include "headrace/memory/guards.hpp"
#include "tests/heap/class_tests.hpp"
#include "tests/heap/stress_tests.hpp"

// Its own includes have no effect here.
namespace tutorial::HR_TARGET {
#ifndef __CUDACC__
#define __device__
#endif
#include <tutorial_cpp.inc>
#ifdef __CUDACC__
#include <tutorial_cuda.inc>
#endif
}  // namespace tutorial::HR_TARGET

namespace headrace::heap {
inline namespace HR_TARGET {

HEAP_TEST(TheTutorialRuns) {
  EXPECT_EQ(tutorial::HR_TARGET::grow_a_colony(), 4000);
#ifdef __CUDACC__
  EXPECT_EQ(tutorial::HR_TARGET::seed_a_dish(), 1024);
#endif
}

HEAP_TEST(BadRequestsAreRefused) {
  const auto refuses = [](auto action) {
    return test::error_from(action) == ErrorKind::invalid_operation;
  };
  Layout word;
  word.add(4, 4);
  EXPECT_TRUE(refuses([] { Layout().add(6, 4); }));
  EXPECT_TRUE(refuses([] { Layout().add(32, 32); }));
  EXPECT_TRUE(refuses([] { Layout().add(~0U, 1); }));
  EXPECT_TRUE(refuses([&] { RawHeap({}, 1 << 20, memory()); }));
  EXPECT_TRUE(refuses([&] { RawHeap({Layout()}, 1 << 20, memory()); }));
  EXPECT_TRUE(refuses([&] { RawHeap(std::vector(32, word), 1 << 20, memory()); }));
  EXPECT_TRUE(refuses([&] { RawHeap({word}, 100, memory()); }));
  EXPECT_TRUE(refuses([&] { RawHeap({word}, std::size_t{1} << 40, memory()); }));
}

HEAP_TEST(AHeapThatCannotGrowIsUnchanged) {
  const auto limit =
      std::make_shared<LimitingResourceAdaptor>(std::make_shared<CudaMemoryResource>(), 1 << 17);
  Trees trees(1 << 16, {memory().stream(), limit});
  ASSERT_TRUE(trees.create_many<Leaf>(100, NumberFrom{0}));
  EXPECT_EQ(test::error_from([&] { trees.grow(1 << 17); }), ErrorKind::out_of_memory);
  EXPECT_LE(trees.bytes(), 1 << 16);
  EXPECT_EQ(sorted_keys(trees), numbers(0, 100));
}

// Each thread makes a list of two, and drops its head unless its index is a multiple of four.
HEAP_TEST(AGeneratedKernelUsesALayoutMadeAtRunTime) {
  const std::string source =
      "namespace headrace::generated {}\n" + with_prelude("headrace/heap/core/raw_view.hpp", R"(
    struct MakeLists {
      struct Args { heap::RawView heap; heap::Kind kind; heap::Field next; };
      static HR_DEVICE void run(const Args& args, i64 index) {
        const heap::Handle head = args.heap.create(args.kind);
        const heap::Handle tail = args.heap.create(args.kind);
        *args.heap.at<heap::Handle>(head, args.kind, args.next) = tail;
        *args.heap.at<heap::Handle>(tail, args.kind, args.next) = heap::null_handle;
        if (index % 4 != 0) args.heap.destroy(head, args.kind);
      }
    };
    HR_EXPORT HR_MAP_ENTRY(make_lists, MakeLists)
  )");
  Device& device = test::device();
  const auto code = device.load(compiler_for(device.properties().architecture).compile(source));
  Layout link;
  link.add(3, 1);
  const Field next = link.add_reference();
  RawHeap heap({link}, 1 << 20, memory());
  const struct {
    RawView heap;
    Kind kind;
    Field next;
  } args{heap.view(), heap.kind(0), next};
  heap.stream().launch(
      code->resolve({"make_lists", KernelCode::Shape::map, map_threads, 0, nullptr, nullptr}), 1000,
      &args, sizeof(args));
  EXPECT_EQ(heap.statistics().objects(), 1250);
  audit(heap.view(), 1);
}

}  // namespace HR_TARGET
}  // namespace headrace::heap
