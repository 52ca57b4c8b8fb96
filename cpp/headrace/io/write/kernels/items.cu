#include "headrace/column/string_view.hpp"
#include "headrace/compute/last_at_most.hpp"
#include "headrace/compute/row/items.hpp"
#include "headrace/io/write/kernels/items.hpp"

namespace headrace::writing {
namespace {

using row::Text;
using row::Value;

HR_DEVICE Value<Text> bytes_at(const ColumnView& column, i64 slot) {
  if (!column.is_valid(slot)) return {};
  const auto& view = column.at<StringView>(slot);
  return {{view.bytes(), view.size}, true};
}

HR_DEVICE u32 items_in(const Parents& parents, Value<Text> whole) {
  return parents.element_width == 0 ? row::Items<Text>(whole).count
                                    : whole.value.size / (1 + parents.element_width);
}

struct CountItemsBody {
  using Args = CountItems;
  static HR_DEVICE void run(const Args& args, i64 i) {
    const Parents& parents = args.parents;
    args.counts[i] =
        i < parents.count ? greater(items_in(parents, bytes_at(parents.column, i)), args.least) : 0;
  }
};

struct PickItemsBody {
  using Args = PickItems;

  static HR_DEVICE Value<Text> item_of(const Parents& parents, Value<Text> whole, u32 index) {
    if (parents.element_width == 0) return row::Items<Text>(whole)[index];
    const u8* element = whole.value.bytes + (u64{index} * (1 + parents.element_width));
    return {{element + 1, parents.element_width}, *element != 0};
  }

  template <class T>
  static HR_DEVICE void store(const Args& args, i64 slot, Value<Text> item) {
    static_cast<T*>(args.items.values)[slot] = item.valid ? row::value_in<T>(item.value) : T{};
  }

  static HR_DEVICE void run(const Args& args, i64 slot) {
    const bool is_list = args.starts != nullptr;
    const i64 parent = is_list ? last_at_most<u64>(args.starts, args.parents.count, slot) : slot;
    const u32 index = is_list ? static_cast<u32>(slot - args.starts[parent]) : args.field;
    const Value<Text> whole = bytes_at(args.parents.column, parent);
    const bool exists = index < items_in(args.parents, whole);
    const Value<Text> item = exists ? item_of(args.parents, whole, index) : Value<Text>{};
    args.items.validity[slot] = item.valid;
    switch (args.width) {
      case 1: store<u8>(args, slot, item); break;
      case 2: store<u16>(args, slot, item); break;
      case 4: store<u32>(args, slot, item); break;
      case 8: store<u64>(args, slot, item); break;
      case 16: store<i128>(args, slot, item); break;
      default:
        static_cast<StringView*>(args.items.values)[slot] =
            StringView::of(item.value.bytes, item.valid ? item.value.size : 0);
    }

    const Levels& above = args.parent_levels;
    if (args.levels.definitions != nullptr) {
      const u32 defined = above.definitions == nullptr ? 1 : above.definitions[parent];
      args.levels.definitions[slot] =
          static_cast<u8>(defined + u32{is_list && exists} + u32{item.valid});
    }
    if (args.levels.repetitions != nullptr) {
      const u8 repeated = above.repetitions == nullptr ? 0 : above.repetitions[parent];
      args.levels.repetitions[slot] = index == 0 ? repeated : args.list_depth;
    }
  }
};

struct FollowRowsBody {
  using Args = FollowRows;
  static HR_DEVICE void run(const Args& args, i64 row) {
    args.followed[row] = args.starts[args.row_starts[row]];
  }
};

struct WeighViewsBody {
  using Args = WeighViews;
  static HR_DEVICE void run(const Args& args, i64 thread) {
    u64 bytes = 0;
    for (i64 row = thread; row < args.rows; row += args.threads) {
      bytes += bytes_at(args.column, row).value.size;
    }
    atomic_add(args.total, bytes);
  }
};

struct WriteArrowViewsBody {
  using Args = WriteArrowViews;
  static HR_DEVICE void run(const Args& args, i64 row) {
    const bool is_valid = row < args.rows && args.column.is_valid(row);
    StringView view = is_valid ? args.column.at<StringView>(row) : StringView{0, 0, 0};
    if (args.views == nullptr) {
      args.offsets[row] = view.is_inline() ? 0 : view.size;
      return;
    }
    if (!view.is_inline()) {
      const u64 offset = args.offsets[row] - args.offsets[0];
      row::copy_text(args.text + offset, {reinterpret_cast<const u8*>(view.rest), view.size});
      view.rest = offset << 32;
    }
    reinterpret_cast<StringView*>(args.views)[row] = view;
  }
};

}  // namespace

HR_MAP_KERNEL(count_items_kernel, CountItemsBody);
HR_MAP_KERNEL(pick_items_kernel, PickItemsBody);
HR_MAP_KERNEL(follow_rows_kernel, FollowRowsBody);
HR_MAP_KERNEL(weigh_views_kernel, WeighViewsBody);
HR_MAP_KERNEL(write_arrow_views_kernel, WriteArrowViewsBody);

}  // namespace headrace::writing
