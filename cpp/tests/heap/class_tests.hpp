// Classes on a heap: fields, inheritance, passes, growth and compaction.
#pragma once

#include <numeric>

#include "headrace/column/arrow_abi.hpp"
#include "tests/heap/fixture.hpp"

namespace headrace::heap {
inline namespace HR_TARGET {

struct Node;
struct Leaf;
struct Branch;
struct Stranger;
using Forest = View<Leaf, Branch, Stranger>;

struct Node : Object {
  u8& visits = field();
  u64& key = field();  // After padding.

  HR_DEVICE void init(u64 own_key) {
    visits = 0;
    key = own_key;
  }
  HR_DEVICE u64 get_key() { return key; }
  HR_DEVICE u32 get_visits() { return visits; }
};

struct Leaf : Node {
  // Replaces itself with two.
  HR_DEVICE bool split(const Forest& forest) {
    const Ref<Leaf> low = forest.create<Leaf>(2 * key);
    const Ref<Leaf> high = low ? forest.create<Leaf>((2 * key) + 1) : Ref<Leaf>{};
    forest.destroy(high ? ref_to(*this) : low);
    return static_cast<bool>(high);
  }
};

struct Branch : Node {
  Array<Ref<Node>, 3> children = field();  // A leaf, itself and null.
  Array<u16, 3> weights = field();

  HR_DEVICE void sprout(const Forest& forest, Ref<Node>* roots) {
    children[0] = forest.create<Leaf>(key + 1'000'000);
    children[1] = roots[key] = ref_to(*this);
    children[2] = {};
    for (u32 i = 0; i < weights.size(); ++i) weights[i] = static_cast<u16>(key + i);
  }

  HR_DEVICE void prune(const Forest& forest, Ref<Node>* roots) {
    if (key % 5 == 0) return;
    roots[key] = {};
    forest.destroy(children[0]);
    forest.destroy(ref_to(*this));
  }

  HR_DEVICE bool is_intact(const Forest& forest, Ref<Node>* roots) {
    return forest[children[0]].key == key + 1'000'000 && forest.cast<Leaf>(children[0]) &&
           !forest.cast<Branch>(children[0]) && forest.cast<Node>(children[0]) == children[0] &&
           forest.cast<Branch>(children[1]) == ref_to(*this) && !forest.cast<Leaf>(children[2]) &&
           roots[key] == children[1] && weights[0] == key && weights[2] == key + 2;
  }
};

struct Stranger : Object {
  Array<f64, 20> values = field();

  HR_DEVICE u64 sum_of_keys(const Forest& forest) {
    u64 sum = 0;
    forest.for_each<Node>([&sum](const Node& node) { sum += node.key; });
    return sum;
  }
};

struct NumberFrom {
  u64 first;

  HR_DEVICE void operator()(Node& node, u32 index) const { node.init(first + index); }
  HR_DEVICE void operator()(Stranger& /*stranger*/, u32 /*index*/) const {}
};

struct VisitByClass {
  HR_DEVICE void operator()(Leaf& leaf) const { leaf.visits += 1; }
  HR_DEVICE void operator()(Branch& branch) const { branch.visits += 10; }
};

struct Greatest {
  HR_DEVICE u64 operator()(u64 a, u64 b) const { return greater(a, b); }
};

using Trees = Heap<Leaf, Branch, Stranger>;

inline std::vector<u64> sorted_keys(Trees& trees) {
  std::vector<u64> keys = trees.column<Node, u64>(method<&Node::get_key>());
  std::ranges::sort(keys);
  return keys;
}

inline std::vector<u64> numbers(u64 first, u64 count) {
  std::vector<u64> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

inline constexpr u32 scale = targets_gpu ? 100 : 1;

HEAP_TEST(PassesCoverSubclassesAndNothingElse) {
  Trees trees(8 << 20, memory());
  EXPECT_EQ(trees.reduce<Node>(u64{0}, method<&Node::get_key>()), 0);
  EXPECT_TRUE(sorted_keys(trees).empty());
  ASSERT_TRUE(trees.create_many<Leaf>(200, NumberFrom{0}));
  ASSERT_TRUE(trees.create_many<Stranger>(7, NumberFrom{}));
  ASSERT_TRUE(trees.create_many<Branch>(100, NumberFrom{200}));
  trees.parallel_do<Node>(VisitByClass{});
  trees.parallel_do<Leaf>(VisitByClass{});
  trees.resume<Leaf>(VisitByClass{});

  EXPECT_EQ(sorted_keys(trees), numbers(0, 300));
  EXPECT_EQ(trees.reduce<Node>(0U, method<&Node::get_visits>()), (200 * 2) + (100 * 10));
  EXPECT_EQ(trees.reduce<Node>(u64{0}, method<&Node::get_key>(), Greatest{}), 299);
  EXPECT_EQ(trees.reduce<Stranger>(u64{0}, method<&Stranger::sum_of_keys>()), 7 * 299 * 150);

  const Statistics statistics = trees.statistics();
  EXPECT_EQ(statistics.objects(), 307);
  EXPECT_EQ(statistics.types[1].object_bytes, 34);
  EXPECT_EQ(statistics.types[1].capacity, 16 * 64 / 34);
  EXPECT_EQ(statistics.blocks - statistics.free_blocks, 4 + 4 + 2);
  EXPECT_DOUBLE_EQ(statistics.fragmentation(), 1 - (307.0 / ((4 * 64) + (4 * 30) + (2 * 6))));
  EXPECT_NEAR(statistics.utilisation() * statistics.bytes, 3200 + 3400 + 1120, 0.01);
  audit(trees.view().raw, 3);
}

HEAP_TEST(APassThatRunsOutResumesAfterGrowth) {
  constexpr u64 first = 64 * scale;
  Trees trees(first * 40, memory());
  EXPECT_FALSE(trees.create_many<Leaf>(first * 3, NumberFrom{}));
  ASSERT_TRUE(trees.create_many<Leaf>(first, NumberFrom{first}));
  u32 growths = 0;
  for (u32 round = 1; round <= 3; ++round) {
    const ThreadSwitching switching(round);
    trees.parallel_do<Leaf>(method<&Leaf::split>());
    for (; trees.ran_out(); ++growths) {
      trees.grow(trees.bytes() * 3 / 2);
      trees.resume<Leaf>(method<&Leaf::split>());
    }
    // A pass that met a new leaf, or an old one twice, would leave other keys.
    ASSERT_TRUE(sorted_keys(trees) == numbers(first << round, first << round));
    audit(trees.view().raw, 3);
  }
  EXPECT_GE(growths, 3);
  EXPECT_EQ(test::error_from([&] { trees.resume<Leaf>(method<&Leaf::split>()); }),
            ErrorKind::invalid_operation);
}

HEAP_TEST(CompactionKeepsFieldsAndRewritesReferences) {
  constexpr u32 count = 600 * scale;
  Trees trees(count * 100, memory());
  const Buffer buffer = zeroed<Ref<Node>>(count);
  auto* roots = buffer.as<Ref<Node>>();
  const auto intact = [&] { return trees.reduce<Branch>(0U, method<&Branch::is_intact>(roots)); };
  ASSERT_TRUE(trees.create_many<Branch>(count, NumberFrom{0}));
  trees.parallel_do<Branch>(method<&Branch::sprout>(roots));
  EXPECT_EQ(intact(), count);
  trees.parallel_do<Branch>(method<&Branch::prune>(roots));

  const Statistics before = trees.statistics();
  EXPECT_GT(before.fragmentation(), 0.7);
  const u64 freed = trees.compact({{roots, count}});
  const Statistics after = trees.statistics();
  EXPECT_EQ(after.free_blocks, before.free_blocks + freed);
  EXPECT_EQ(after.types[0].blocks, divide_up(count / 5, 64U));
  EXPECT_EQ(after.types[1].blocks, divide_up(count / 5, 30U));
  EXPECT_EQ(intact(), count / 5);
  EXPECT_EQ(trees.compact(), 0);
  audit(trees.view().raw, 3);
}

struct ByResidue {
  u32 discarded;

  HR_DEVICE u32 operator()(const Node& node) const {
    return node.key % 7 == discarded ? discard : static_cast<u32>(node.key % 7);
  }
  HR_DEVICE u32 operator()(const Stranger& /*stranger*/) const { return 0; }
};

HEAP_TEST(SortingKeepsFieldsAndRewritesReferences) {
  constexpr u32 count = 600 * scale;
  Trees trees(count * 100, memory());
  const Buffer buffer = zeroed<Ref<Node>>(count);
  auto* roots = buffer.as<Ref<Node>>();
  ASSERT_TRUE(trees.create_many<Branch>(count, NumberFrom{0}));
  trees.parallel_do<Branch>(method<&Branch::sprout>(roots));
  trees.parallel_do<Branch>(method<&Branch::prune>(roots));
  trees.sort(7, ByResidue{7}, {{roots, count}});
  const Statistics after = trees.statistics();
  EXPECT_EQ(after.types[0].blocks, divide_up(count / 5, 64U));
  EXPECT_EQ(after.types[1].blocks, divide_up(count / 5, 30U));
  EXPECT_EQ(trees.reduce<Branch>(0U, method<&Branch::is_intact>(roots)), count / 5);
  audit(trees.view().raw, 3);
}

HEAP_TEST(SortingGroupsObjectsAndDiscardsSome) {
  constexpr u32 count = 700 * scale;
  Trees trees(count * 100, memory());
  trees.sort(1, ByResidue{0});
  ASSERT_TRUE(trees.create_many<Leaf>(count, NumberFrom{0}));
  const ThreadSwitching switching(1);
  trees.sort(7, ByResidue{3});
  EXPECT_TRUE(std::ranges::is_sorted(trees.column<Leaf, u32>(ByResidue{7})));
  std::vector<u64> kept = numbers(0, count);
  std::erase_if(kept, [](u64 key) { return key % 7 == 3; });
  EXPECT_TRUE(sorted_keys(trees) == kept);
  audit(trees.view().raw, 3);
  EXPECT_EQ(test::error_from([&] { trees.sort(0, ByResidue{}); }), ErrorKind::invalid_operation);
}

// Leaves go, and a branch's key differs from call to call.
struct ByVisit {
  HR_DEVICE u32 operator()(Leaf& /*leaf*/) const { return discard; }
  HR_DEVICE u32 operator()(Branch& branch) const {
    return ++branch.visits == 1 ? static_cast<u32>(branch.key % 1000) : discard;
  }
  HR_DEVICE u32 operator()(Stranger& /*stranger*/) const { return 0; }
};

struct HasOnlyItself {
  HR_DEVICE u32 operator()(const Branch& branch) const {
    return !branch.children[0] && branch.children[1] == ref_to(branch);
  }
};

HEAP_TEST(SortingAsksForEachKeyOnceAndClearsReferencesToTheDiscarded) {
  constexpr u32 count = 600 * scale;
  Trees trees(count * 100, memory());
  const Buffer buffer = zeroed<Ref<Node>>(count);
  auto* roots = buffer.as<Ref<Node>>();
  ASSERT_TRUE(trees.create_many<Branch>(count, NumberFrom{0}));
  trees.parallel_do<Branch>(method<&Branch::sprout>(roots));
  EXPECT_EQ(test::error_from([&] { trees.sort(1000, ByVisit{}, {{roots, 2}, {roots + 1, 2}}); }),
            ErrorKind::invalid_operation);
  trees.sort(1000, ByVisit{});
  EXPECT_EQ(test::error_from([&] { trees.resume<Branch>(method<&Branch::sprout>(roots)); }),
            ErrorKind::invalid_operation);
  EXPECT_TRUE(sorted_keys(trees) == numbers(0, count));
  EXPECT_EQ(trees.reduce<Branch>(0U, HasOnlyItself{}), count);
  audit(trees.view().raw, 3);
}

HEAP_TEST(AFullHeapSorts) {
  Trees trees(20'000 * scale, memory());
  const u64 count = trees.statistics().blocks * 64;
  ASSERT_TRUE(trees.create_many<Leaf>(count, NumberFrom{0}));
  trees.sort(7, ByResidue{7});
  EXPECT_TRUE(sorted_keys(trees) == numbers(0, count));
  audit(trees.view().raw, 3);
}

// Replaces some leaves, by way of an object of another type.
struct Replace {
  u32 seed;

  HR_DEVICE void operator()(const Forest& forest, Leaf& leaf) const {
    if (detail::scramble(static_cast<u32>(leaf.key) + seed) % 8 > seed % 8) return;
    const Ref<Branch> between = forest.create<Branch>(leaf.key);
    forest.destroy(ref_to(leaf));
    static_cast<void>(forest.create<Leaf>(forest[between].key));
    forest.destroy(between);
  }
};

// Large enough for stashes, on a GPU too. A slot that one kept would count as an object.
HEAP_TEST(APassGivesBackTheSlotsThatItHasNotUsed) {
  constexpr u64 first = 40 * scale;
  Trees trees(targets_gpu ? 128 << 20 : 1 << 18, memory());
  ASSERT_TRUE(trees.create_many<Leaf>(first, NumberFrom{first}));
  for (u32 round = 1; round <= 5; ++round) {
    const ThreadSwitching switching(round);
    trees.parallel_do<Leaf>(method<&Leaf::split>());
    ASSERT_TRUE(sorted_keys(trees) == numbers(first << round, first << round));
    audit(trees.view().raw, 3);
  }
  for (u32 seed = 0; seed < 30; ++seed) {
    const ThreadSwitching switching(seed);
    trees.parallel_do<Leaf>(Replace{seed});
    ASSERT_TRUE(sorted_keys(trees) == numbers(first << 5, first << 5));
    audit(trees.view().raw, 3);
  }
}

struct AddBranch {
  HR_DEVICE void operator()(const Forest& forest, Leaf& leaf) const {
    if (leaf.key % 64 == 0) static_cast<void>(forest.create<Branch>(leaf.key));
  }
};

// If each warp kept the block that it opens, the others would find none.
HEAP_TEST(APassOverANearlyFullHeapSharesTheLastBlocks) {
  Trees trees(targets_gpu ? 128 << 20 : 1 << 18, memory());
  const u64 blocks = trees.statistics().blocks;
  const u64 leaves = (blocks - (blocks / 16)) * 64;
  ASSERT_TRUE(trees.create_many<Leaf>(leaves, NumberFrom{0}));
  trees.parallel_do<Leaf>(AddBranch{});
  EXPECT_EQ(trees.statistics().objects(), leaves + (leaves / 64));
  audit(trees.view().raw, 3);
}

HEAP_TEST(AFieldLeavesAsAnArrowColumn) {
  ArrowOwner<ArrowArray> array;
  ArrowOwner<ArrowSchema> schema;
  {
    Trees trees(1 << 16, memory());
    ASSERT_TRUE(trees.create_many<Leaf>(50, NumberFrom{7}));
    trees.to_arrow<Node, u64>(method<&Node::get_key>(), "key", *array.get(), *schema.get());
  }
  EXPECT_STREQ(schema->format, "L");
  EXPECT_STREQ(schema->name, "key");
  ASSERT_EQ(array->n_buffers, 2);
  EXPECT_EQ(array->null_count, 0);
  const auto* values = static_cast<const u64*>(array->buffers[1]);
  EXPECT_EQ(std::vector(values, values + array->length), numbers(7, 50));
}

}  // namespace HR_TARGET
}  // namespace headrace::heap
