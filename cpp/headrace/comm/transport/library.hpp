// A shared library that is loaded at run time, and stays.
#pragma once

#include <dlfcn.h>

#include "headrace/device/error.hpp"

namespace headrace::comm {

class Library {
 public:
  // `advice` says how to get it.
  Library(const char* file, int flags, const char* advice)
      : file_(file), advice_(advice), handle_(dlopen(file, RTLD_NOW | flags)) {
    if (handle_ == nullptr) fail(ErrorKind::io, "could not load ", dlerror(), "; ", advice);
  }

  // Null if there is none.
  [[nodiscard]] void* find(const char* name) const { return dlsym(handle_, name); }

  // Converts to whichever pointer it initialises.
  struct Symbol {
    void* address;
    template <class T>
    operator T*() const {
      return reinterpret_cast<T*>(address);
    }
  };
  Symbol operator[](const char* name) const {
    void* address = find(name);
    if (address == nullptr) fail(ErrorKind::io, file_, " has no ", name, "; ", advice_);
    return {address};
  }

 private:
  const char* file_;
  const char* advice_;
  void* handle_;
};

}  // namespace headrace::comm
