// The CUDA back end's virtual, stream-ordered and managed memory.
#include "headrace/device/memory_driver.hpp"

#ifdef HEADRACE_WITH_CUDA

#include <cuda.h>

#include <algorithm>
#include <cstdint>
#include <exception>
#include <unordered_map>

#include "headrace/device/cuda_calls.hpp"
#include "headrace/device/per_device.hpp"

namespace headrace {
namespace {

using cuda_calls::check;
using cuda_calls::Owned;

void activate(int ordinal) { check(cudaSetDevice(ordinal), "select the GPU"); }

// The runtime has no virtual memory calls, and we do not link to the driver.
struct VirtualMemoryCalls {
  bool complete = true;

  template <class Function>
  Function* find(const char* name) {
    constexpr unsigned cuda_13 = 13000;
    void* address = nullptr;
    check(cudaGetDriverEntryPointByVersion(name, &address, cuda_13, cudaEnableDefault), "find ",
          name);
    complete = complete && address != nullptr;
    return reinterpret_cast<Function*>(address);
  }

#define HR_DRIVER_CALL(name) decltype(::name)* name = find<decltype(::name)>(#name)
  HR_DRIVER_CALL(cuDeviceGet);
  HR_DRIVER_CALL(cuDeviceGetAttribute);
  HR_DRIVER_CALL(cuGetErrorString);
  HR_DRIVER_CALL(cuMemAddressFree);
  HR_DRIVER_CALL(cuMemAddressReserve);
  HR_DRIVER_CALL(cuMemCreate);
  HR_DRIVER_CALL(cuMemGetAllocationGranularity);
  HR_DRIVER_CALL(cuMemMap);
  HR_DRIVER_CALL(cuMemRelease);
  HR_DRIVER_CALL(cuMemSetAccess);
  HR_DRIVER_CALL(cuMemUnmap);
#undef HR_DRIVER_CALL
};

const VirtualMemoryCalls& driver() {
  static const VirtualMemoryCalls calls;
  return calls;
}

void check(CUresult status, const char* action) {
  if (status == CUDA_SUCCESS) return;
  const char* reason = nullptr;
  driver().cuGetErrorString(status, &reason);
  const std::string message =
      join_text("CUDA could not ", action, ": ", reason != nullptr ? reason : "unknown error");
  if (status == CUDA_ERROR_OUT_OF_MEMORY) throw DeviceFull(message);
  throw Error(ErrorKind::device, message);
}

CUmemAllocationProp memory_on(int ordinal) {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties.location.id = ordinal;
  return properties;
}

// Each page is an allocation of its own, because CUDA maps and unmaps only whole ones.
class CudaRange final : public AddressRange {
 public:
  CudaRange(int ordinal, std::size_t pages, std::size_t page_bytes)
      : ordinal_(ordinal), bytes_(pages * page_bytes), page_bytes_(page_bytes) {
    activate(ordinal_);
    check(driver().cuMemAddressReserve(&start_, bytes_, page_bytes, 0, 0), "reserve addresses");
  }

  ~CudaRange() override {
    while (!memory_.empty()) unback(memory_.begin()->first);
    driver().cuMemAddressFree(start_, bytes_);
  }

  [[nodiscard]] u8* start() const override { return reinterpret_cast<u8*>(start_); }

  void back(std::size_t page) override {
    activate(ordinal_);
    const CUmemAllocationProp properties = memory_on(ordinal_);
    CUmemGenericAllocationHandle memory = 0;
    check(driver().cuMemCreate(&memory, page_bytes_, &properties, 0), "allocate device memory");
    map(page, memory);
  }

  void unback(std::size_t page) noexcept override { driver().cuMemRelease(unmap(page)); }
  void move(std::size_t from, std::size_t to) override { map(to, unmap(from)); }

 private:
  void map(std::size_t page, CUmemGenericAllocationHandle memory) {
    const CUdeviceptr address = start_ + (page * page_bytes_);
    const CUmemAccessDesc access{memory_on(ordinal_).location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUresult status = driver().cuMemMap(address, page_bytes_, 0, memory, 0);
    if (status == CUDA_SUCCESS) {
      status = driver().cuMemSetAccess(address, page_bytes_, &access, 1);
      if (status != CUDA_SUCCESS) driver().cuMemUnmap(address, page_bytes_);
    }
    if (status != CUDA_SUCCESS) driver().cuMemRelease(memory);
    check(status, "map device memory");
    memory_.emplace(page, memory);
  }

  CUmemGenericAllocationHandle unmap(std::size_t page) noexcept {
    static_cast<void>(cudaSetDevice(ordinal_));
    driver().cuMemUnmap(start_ + (page * page_bytes_), page_bytes_);
    return memory_.extract(page).mapped();
  }

  int ordinal_;
  std::size_t bytes_;
  std::size_t page_bytes_;
  CUdeviceptr start_ = 0;
  std::unordered_map<std::size_t, CUmemGenericAllocationHandle> memory_;
};

cudaMemLocation location_of(int ordinal) { return {cudaMemLocationTypeDevice, ordinal}; }

class CudaPool final : public DriverPool {
 public:
  CudaPool(int ordinal, std::uint64_t kept_bytes) {
    activate(ordinal);
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = location_of(ordinal);
    cudaMemPool_t pool = nullptr;
    check(cudaMemPoolCreate(&pool, &properties), "create a stream-ordered pool");
    pool_.reset(pool);
    check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes),
          "set a pool's release threshold");
  }

  void* allocate(Stream& stream, std::size_t bytes) override {
    void* pointer = nullptr;
    stream.submit([&](void* native) {
      check(
          cudaMallocFromPoolAsync(&pointer, bytes, pool_.get(), static_cast<cudaStream_t>(native)),
          "allocate device memory");
    });
    return pointer;
  }

  void deallocate(Stream& stream, void* pointer) noexcept override {
    try {
      stream.submit([pointer](void* native) {
        check(cudaFreeAsync(pointer, static_cast<cudaStream_t>(native)), "free device memory");
      });
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next wait reports it.
    }
  }

 private:
  Owned<cudaMemPool_t, cudaMemPoolDestroy> pool_;
};

class CudaMemoryDriver final : public MemoryDriver {
 public:
  explicit CudaMemoryDriver(Device& gpu) : ordinal_(cuda_calls::ordinal_of(gpu)) {
    check(cudaDeviceGetAttribute(&pages_on_demand_, cudaDevAttrConcurrentManagedAccess, ordinal_),
          "describe the GPU");
  }

  MemoryUsage usage() override {
    activate(ordinal_);
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "measure free memory");
    return {total - free, free};
  }

  std::size_t smallest_page() override {
    activate(ordinal_);
    if (!driver().complete) return 0;
    CUdevice gpu = 0;
    int supported = 0;
    check(driver().cuDeviceGet(&gpu, ordinal_), "describe the GPU");
    check(driver().cuDeviceGetAttribute(
              &supported, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, gpu),
          "describe the GPU");
    if (supported == 0) return 0;
    const CUmemAllocationProp properties = memory_on(ordinal_);
    std::size_t bytes = 0;
    check(driver().cuMemGetAllocationGranularity(&bytes, &properties,
                                                 CU_MEM_ALLOC_GRANULARITY_RECOMMENDED),
          "describe the GPU");
    return bytes;
  }

  std::unique_ptr<AddressRange> reserve_range(std::size_t pages, std::size_t page_bytes) override {
    return std::make_unique<CudaRange>(ordinal_, pages, page_bytes);
  }

  std::unique_ptr<DriverPool> create_pool(std::size_t kept_bytes) override {
    return std::make_unique<CudaPool>(ordinal_, kept_bytes);
  }

  void* allocate_managed(std::size_t bytes) override {
    activate(ordinal_);
    void* pointer = nullptr;
    // CUDA refuses a size of 0.
    check(cudaMallocManaged(&pointer, std::max<std::size_t>(bytes, 1), cudaMemAttachGlobal),
          "allocate managed memory");
    return pointer;
  }

  // CUDA refuses both hints for a GPU that cannot fault pages in.
  void prefer_device(const void* start, std::size_t bytes) override {
    if (pages_on_demand_ == 0 || bytes == 0) return;
    activate(ordinal_);
    check(cudaMemAdvise(start, bytes, cudaMemAdviseSetPreferredLocation, location_of(ordinal_)),
          "advise on managed memory");
  }

  void prefetch(Stream& stream, const void* start, std::size_t bytes) override {
    if (pages_on_demand_ == 0 || bytes == 0) return;
    stream.submit([&](void* native) {
      check(cudaMemPrefetchAsync(start, bytes, location_of(ordinal_), 0,
                                 static_cast<cudaStream_t>(native)),
            "prefetch managed memory");
    });
  }

 private:
  int ordinal_;
  int pages_on_demand_ = 0;
};

}  // namespace

MemoryDriver& memory_driver(Device& device) {
  if (device.is_host()) return host_memory_driver();
  return per_device<CudaMemoryDriver>(device);
}

Device& current_device() {
  if (count_gpus().count == 0) return host_device();
  int ordinal = 0;
  check(cudaGetDevice(&ordinal), "find the current GPU");
  return cuda_device(ordinal);
}

}  // namespace headrace

#else

namespace headrace {

MemoryDriver& memory_driver(Device& /*device*/) { return host_memory_driver(); }
Device& current_device() { return host_device(); }

}  // namespace headrace

#endif
