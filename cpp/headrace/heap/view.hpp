// A heap of the classes `Types` as a kernel sees it. Kernels take it by value, and it is good until
// its heap grows. Any thread may call anything here, from divergent code too.
#pragma once

#include <type_traits>

#include "headrace/heap/object.hpp"

namespace headrace::heap {

template <class... Types>
struct View {
  static_assert(sizeof...(Types) >= 1 && sizeof...(Types) <= detail::most_types);

  RawView raw;
  u32 capacities[sizeof...(Types)];

  // Null if the heap is full. Otherwise it calls T's `init(arguments...)`; if there is none, the
  // fields are undefined.
  template <class T, class... Arguments>
  [[nodiscard]] HR_DEVICE Ref<T> create(const Arguments&... arguments) const {
    const Ref<T> made{raw.create(kind<T>())};
    if constexpr (sizeof...(Arguments) > 0 || requires(T object) { object.init(); }) {
      if (made) instance<T>(made.handle, kind<T>().capacity).init(arguments...);
    }
    return made;
  }

  // Destroying null does nothing.
  template <class T>
  HR_DEVICE void destroy(Ref<T> ref) const {
    if (ref) raw.destroy(ref.handle, kind_of(ref));
  }

  // The fields and methods of a live object.
  template <class T>
  HR_DEVICE T operator[](Ref<T> ref) const {
    return instance<T>(ref.handle, kind_of(ref).capacity);
  }

  // Null unless the object is a T. It reads no memory.
  template <class T, class From>
  [[nodiscard]] HR_DEVICE Ref<T> cast(Ref<From> ref) const {
    return {((types_under<T> >> raw.type_of(ref.handle)) & 1) != 0 ? ref.handle : null_handle};
  }

  // The calling thread runs `visit` on every T in turn, each as its own class. Meanwhile no thread
  // may create or destroy a T.
  template <class T, class Visit>
  HR_DEVICE void for_each(Visit&& visit) const {
    (for_each_if<Types, std::is_base_of_v<T, Types>>(visit), ...);
  }

  // The rest serves the heap's own kernels.

  // A bit for the number of each class that is or derives from T.
  template <class T>
  static constexpr u32 types_under = [] {
    u32 types = 0;
    u32 type = 0;
    ((types |= u32{std::is_base_of_v<T, Types>} << ++type), ...);
    return types;
  }();

  template <class T>
  static constexpr u32 type_number = [] {
    u32 found = 0;
    u32 type = 0;
    ((++type, found = std::is_same_v<T, Types> ? type : found), ...);
    return found;
  }();

  template <class T>
  [[nodiscard]] HR_HOST_DEVICE Kind kind() const {
    static_assert(type_number<T> != 0, "the class is not one of this heap's");
    return {type_number<T>, capacities[type_number<T> - 1]};
  }

  template <class T>
  [[nodiscard]] HR_DEVICE T instance(Handle object, u32 capacity) const {
    return detail::instance_at<T>(
        {raw.block_data(raw.block_of(object)), capacity, raw.slot_of(object), object});
  }

 private:
  // A constant if T has no subclass.
  template <class T>
  [[nodiscard]] HR_DEVICE Kind kind_of(Ref<T> ref) const {
    static_assert(types_under<T> != 0, "the class is no base of any of this heap's");
    const u32 type = raw.type_of(ref.handle);
    Kind found{};
    ((found = std::is_base_of_v<T, Types> &&
                      (type == type_number<Types> || types_under<T> == 1U << type_number<Types>)
                  ? kind<Types>()
                  : found),
     ...);
    return found;
  }

  template <class T, bool IsWanted, class Visit>
  HR_DEVICE void for_each_if(Visit& visit) const {
    if constexpr (IsWanted) {
      const Kind own = kind<T>();
      const detail::Bitmap blocks = raw.blocks.allocated(own.type);
      for (u32 block = blocks.next(0); block != detail::Bitmap::none;
           block = blocks.next(block + 1)) {
        for (u64 live = raw.blocks.slots[block] & own.all_slots(); live != 0; live &= live - 1) {
          visit(instance<T>(raw.handle(own.type, block, detail::first_one(live)), own.capacity));
        }
      }
    }
  }
};

}  // namespace headrace::heap
