// Keeps the host out of the host device's memory with a protection key, where the CPU has them.
// A key opens and closes for one thread without a system call, whereas changing the protection of
// pages at every wait would be most of the time that a test takes.
#pragma once

#include <sys/mman.h>

#include <cstddef>

namespace headrace {

class AccessKey {
 public:
  AccessKey() = default;
  AccessKey(const AccessKey&) = delete;
  AccessKey& operator=(const AccessKey&) = delete;
  ~AccessKey() {
    if (exists()) pkey_free(key_);
  }

  [[nodiscard]] bool exists() const { return key_ >= 0; }

  // Locked pages are open only to threads that hold the key. Linux starts a thread without it.
  void lock(void* pages, std::size_t bytes) const { assign(pages, bytes, key_); }
  void unlock(void* pages, std::size_t bytes) const { assign(pages, bytes, everyones_key); }
  void hold(bool held) const { pkey_set(key_, held ? 0 : PKEY_DISABLE_ACCESS); }

 private:
  static constexpr int everyones_key = 0;

  static void assign(void* pages, std::size_t bytes, int key) {
    pkey_mprotect(pages, bytes, PROT_READ | PROT_WRITE, key);
  }

  int key_ = pkey_alloc(0, PKEY_DISABLE_ACCESS);
};

}  // namespace headrace
