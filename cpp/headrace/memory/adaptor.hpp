// The base of resources that add something to the calls of another.
#pragma once

#include <memory>
#include <utility>

#include "headrace/memory/resource.hpp"

namespace headrace {

class ResourceAdaptor : public MemoryResource {
 public:
  explicit ResourceAdaptor(std::shared_ptr<MemoryResource> upstream)
      : MemoryResource(upstream->kind(), upstream->home()), upstream_(std::move(upstream)) {}

  [[nodiscard]] MemoryResource& upstream() const { return *upstream_; }

 private:
  void do_deallocate(Stream& stream, void* pointer, std::size_t bytes) noexcept override {
    upstream_->deallocate(stream, pointer, bytes);
  }

  std::shared_ptr<MemoryResource> upstream_;
};

}  // namespace headrace
