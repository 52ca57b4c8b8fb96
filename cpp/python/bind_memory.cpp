// Memory resources. No call holds the GIL while it allocates, because a failure callback needs it.
#include <nanobind/stl/array.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstdint>

#include "headrace/device/error.hpp"
#include "headrace/device/host_memory.hpp"
#include "headrace/memory/allocation_rate.hpp"
#include "headrace/memory/cuda_async.hpp"
#include "headrace/memory/guards.hpp"
#include "headrace/memory/managed.hpp"
#include "headrace/memory/observers.hpp"
#include "headrace/memory/pool.hpp"
#include "python/bindings.hpp"

namespace nb = nanobind;
using nb::literals::operator""_a;

namespace headrace {
namespace {

using Handle = const ResourceHandle&;
using Statistics = StatisticsResourceAdaptor;

template <class Resource, class... Args>
ResourceHandle make(Args&&... args) {
  const nb::gil_scoped_release released;
  return {std::make_shared<Resource>(std::forward<Args>(args)...)};
}

template <class Resource>
Resource& as(Handle handle) {
  auto* resource = dynamic_cast<Resource*>(handle.resource.get());
  expect(resource != nullptr, "a resource is asked only what its kind knows");
  return *resource;
}

std::array<i64, 6> flatten(const Statistics::Counters& counters) {
  const auto& [bytes, count] = counters;
  return {bytes.current, count.current, bytes.peak, count.peak, bytes.total, count.total};
}

// The function is never released, so the adaptor can be dropped on a thread without the GIL.
ResourceHandle failure_callback_adaptor(Handle upstream, nb::handle function, u64 key) {
  function.inc_ref();
  const auto callback = [function, key](std::size_t bytes) {
    if (!nb::is_alive()) return false;
    const nb::gil_scoped_acquire held;
    try {
      return function(key, bytes).is(Py_True);
    } catch (const nb::python_error& error) {
      fail(ErrorKind::out_of_memory, "an allocation of ", bytes,
           " bytes failed, and then its failure callback raised: ", error.what());
    }
  };
  return make<FailureCallbackResourceAdaptor>(upstream.resource, callback);
}

void bind_calls(nb::module_& module) {
  nb::class_<ResourceHandle>(module, "MemoryResource")
      .def(
          "allocate",
          [](Handle self, std::size_t bytes) {
            return reinterpret_cast<std::uintptr_t>(self.resource->allocate_sync(bytes));
          },
          WithoutGil())
      .def(
          "deallocate",
          [](Handle self, std::uintptr_t address, std::size_t bytes) {
            self.resource->deallocate_sync(reinterpret_cast<void*>(address), bytes);
          },
          WithoutGil())
      .def(
          "pool_size", [](Handle self) { return as<PoolMemoryResource>(self).size(); },
          WithoutGil())
      .def(
          "release", [](Handle self) { as<PoolMemoryResource>(self).release(); }, WithoutGil())
      .def("limited_bytes",
           [](Handle self) { return as<LimitingResourceAdaptor>(self).allocated_bytes(); })
      .def("counters", [](Handle self) { return flatten(as<Statistics>(self).counters()); })
      .def("push_counters",
           [](Handle self) { return flatten(as<Statistics>(self).push_counters()); })
      .def("pop_counters", [](Handle self) { return flatten(as<Statistics>(self).pop_counters()); })
      .def("tracked_bytes",
           [](Handle self) { return as<TrackingResourceAdaptor>(self).allocated_bytes(); })
      .def("outstanding_allocations",
           [](Handle self) { return as<TrackingResourceAdaptor>(self).outstanding_allocations(); })
      .def("flush", [](Handle self) { as<LoggingResourceAdaptor>(self).flush(); }, WithoutGil());
}

void bind_makers(nb::module_& module) {
  module.def(
      "default_resource", [](Device& device) { return ResourceHandle{default_pool(device)}; },
      WithoutGil());
  module.def("cuda_resource", [](Device& device) { return make<CudaMemoryResource>(&device); });
  module.def("pinned_resource",
             [](Device& device) { return make<PinnedHostMemoryResource>(&device); });
  module.def("managed_resource", [](Device& device, bool prefer_device) {
    return make<ManagedMemoryResource>(&device, prefer_device);
  });
  module.def("async_resource", [](Device& device, std::size_t initial, std::size_t threshold) {
    return make<CudaAsyncMemoryResource>(device, initial, threshold);
  });
  module.def("pool_resource",
             [](Device& device, Handle upstream, std::size_t initial, std::size_t maximum) {
               return make<PoolMemoryResource>(device, upstream.resource, initial, maximum);
             });
  module.def("prefetch_adaptor",
             [](Handle upstream) { return make<PrefetchResourceAdaptor>(upstream.resource); });
  module.def("limiting_adaptor", [](Handle upstream, std::size_t limit) {
    return make<LimitingResourceAdaptor>(upstream.resource, limit);
  });
  module.def("statistics_adaptor",
             [](Handle upstream) { return make<Statistics>(upstream.resource); });
  module.def("tracking_adaptor", [](Handle upstream, bool capture_stacks) {
    return make<TrackingResourceAdaptor>(upstream.resource, capture_stacks);
  });
  module.def("logging_adaptor", [](Handle upstream, const nb::bytes& path) {
    return make<LoggingResourceAdaptor>(upstream.resource, std::string(path.c_str(), path.size()));
  });
  module.def("failure_callback_adaptor", &failure_callback_adaptor);
}

nb::dict end_card_model() {
  PagingRecord record;
  {
    const nb::gil_scoped_release released;
    record = end_host_card_model();
  }
  const auto calls = [&record](ManagedCall::Kind kind) {
    return std::ranges::count(record.calls, kind, &ManagedCall::kind);
  };
  nb::dict result;
  result["allocate_calls"] = calls(ManagedCall::Kind::allocate);
  result["advise_calls"] = calls(ManagedCall::Kind::advise);
  result["prefetch_calls"] = calls(ManagedCall::Kind::prefetch);
  result["faults"] = record.faults;
  result["prefetched_pages"] = record.prefetched_pages;
  result["evicted_pages"] = record.evicted_pages;
  return result;
}

}  // namespace

void bind_memory_resources(nb::module_& module) {
  bind_calls(module);
  bind_makers(module);
  module.def(
      "memory_usage",
      [](Device& device) {
        const MemoryUsage usage = memory_driver(device).usage();
        return std::pair(usage.used_bytes, usage.free_bytes);
      },
      WithoutGil());
  module.def(
      "allocation_rate",
      [](Handle handle, const std::vector<std::size_t>& sizes, std::size_t held, double seconds) {
        return measure_allocation_rate(*handle.resource, sizes, held, seconds);
      },
      WithoutGil());
  module.def("model_host_card", &model_host_card, "bytes"_a, "ignore_prefetches"_a = false);
  module.def("end_host_card_model", &end_card_model);
}

}  // namespace headrace
