// What a class of heap objects is made of:
//
//   struct Body : heap::Object {
//     float& mass = field();
//     heap::Ref<Body>& partner = field();
//     heap::Array<float, 3> position = field();
//   };
//
// An instance is a set of references into its block's arrays, which is made when the object is
// used and which the compiler keeps in registers. The fields' initialisers run in order, bases
// first, and each takes the next array.
#pragma once

#include <type_traits>

#include "headrace/heap/layout.hpp"

namespace headrace::heap {

// Refers to an object of class T or of a subclass, or to nothing. All zeros is null.
template <class T>
struct Ref {
  Handle handle = null_handle;

  explicit HR_HOST_DEVICE operator bool() const { return handle != null_handle; }
  HR_HOST_DEVICE bool operator==(Ref other) const { return handle == other.handle; }

  template <class Base>
    requires std::is_base_of_v<Base, T>
  HR_HOST_DEVICE operator Ref<Base>() const {
    return {handle};
  }
};

// A field of N values. Each element is an array of its own in the block.
template <class T, u32 N>
class Array {
 public:
  HR_HOST_DEVICE Array(T* first, u32 stride) : first_(first), stride_(stride) {}
  Array(const Array&) = default;
  // It would repoint this instance, and copy no element.
  Array& operator=(const Array&) = delete;

  HR_HOST_DEVICE T& operator[](u32 index) const { return first_[index * stride_]; }
  static HR_HOST_DEVICE constexpr u32 size() { return N; }

 private:
  T* first_;
  u32 stride_;
};

namespace detail {

template <class T>
inline constexpr bool is_ref = false;
template <class T>
inline constexpr bool is_ref<Ref<T>> = true;
template <class T>
inline constexpr bool is_array = false;
template <class T, u32 N>
inline constexpr bool is_array<Array<T, N>> = true;

struct Place {
  u8* block;
  u32 capacity;
  u32 slot;
  Handle handle;
  Layout* layout = nullptr;  // Set when a class is only asked to describe itself.
  bool copies = false;       // The instance is only made to copy an object of its class, from here.
  const u8* source_block = nullptr;
  u32 source_slot = 0;
};

// Such a load need not wait for earlier stores, so an object's fields all load at once.
template <class T>
HR_HOST_DEVICE std::remove_cv_t<T> read_unchanging(const T* value) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(T) == alignof(T) && sizeof(T) <= sizeof(u64)) {
    using Narrow = std::conditional_t<sizeof(T) == 1, u8, u16>;
    using Wide = std::conditional_t<sizeof(T) == 4, u32, unsigned long long>;
    const auto bits =
        __ldg(reinterpret_cast<const std::conditional_t<(sizeof(T) < 4), Narrow, Wide>*>(value));
    return __builtin_bit_cast(std::remove_cv_t<T>, bits);
  }
#endif
  return *value;
}

class FieldCursor {
 public:
  explicit HR_HOST_DEVICE FieldCursor(Place place) : place_(place) {}

  [[nodiscard]] HR_HOST_DEVICE const Place& place() const { return place_; }

  template <class T>
  HR_HOST_DEVICE T* take(u32 count) {
    static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= Layout::most_alignment,
                  "a field is trivially copyable, and aligned to at most 16 bytes");
    static_assert(!std::is_array_v<T>, "an array field is a heap::Array");
    const Field field{round_up<u32>(end_, alignof(T)), sizeof(T)};
    end_ = field.offset + (count * field.size);
#ifndef __CUDA_ARCH__
    for (u32 i = 0; place_.layout != nullptr && i < count; ++i) {
      is_ref<std::remove_cv_t<T>> ? place_.layout->add_reference()
                                  : place_.layout->add(sizeof(T), alignof(T));
    }
#endif
    T* first = reinterpret_cast<T*>(place_.block + field.position(place_.capacity, place_.slot));
    if (place_.copies) {
      const T* source = reinterpret_cast<const T*>(
          place_.source_block + field.position(place_.capacity, place_.source_slot));
      for (u32 i = 0; i < count; ++i) {
        const_cast<std::remove_cv_t<T>*>(first)[i * place_.capacity] =
            read_unchanging(source + (i * place_.capacity));
      }
    }
    return first;
  }

 private:
  Place place_;
  u32 end_ = 0;
};

struct NextField {
  FieldCursor* cursor;

  template <class T>
    requires(!is_array<std::remove_cv_t<T>>)
  HR_HOST_DEVICE operator T&() const {
    return *cursor->take<T>(1);
  }

  // A field without its & would be a copy, and lose what is written to it.
  template <class T>
    requires(!is_array<std::remove_cv_t<T>>)
  operator T() const = delete;

  template <class T, u32 N>
  HR_HOST_DEVICE operator Array<T, N>() const {
    return {cursor->take<T>(N), cursor->place().capacity};
  }
};

}  // namespace detail

class Object {
 public:
  explicit HR_HOST_DEVICE Object(detail::Place place) : cursor_(place) {}

  [[nodiscard]] HR_HOST_DEVICE Handle handle() const { return cursor_.place().handle; }

 protected:
  HR_HOST_DEVICE detail::NextField field() { return {&cursor_}; }

 private:
  detail::FieldCursor cursor_;
};

template <class T>
HR_HOST_DEVICE Ref<T> ref_to(const T& object) {
  return {object.handle()};
}

namespace detail {

template <class T>
HR_HOST_DEVICE T instance_at(Place place) {
  static_assert(std::is_base_of_v<Object, T> && std::is_aggregate_v<T>,
                "a heap class derives from Object, and has no constructors, virtual functions or "
                "private fields");
  return T{Object(place)};
}

// With a capacity of zero, every field refers to the first of these bytes.
alignas(Layout::most_alignment) inline u8 nowhere[Layout::most_bytes];

template <class T>
Layout layout_of() {
  Layout layout;
  instance_at<T>({nowhere, 0, 0, null_handle, &layout});
  return layout;
}

}  // namespace detail
}  // namespace headrace::heap
