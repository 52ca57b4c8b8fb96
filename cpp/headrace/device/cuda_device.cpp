// The CUDA back end.
#include "headrace/device/device.hpp"
#include "headrace/device/error.hpp"

#ifdef HEADRACE_WITH_CUDA

#include <cuda_runtime_api.h>

#include <array>
#include <cstdlib>
#include <map>
#include <set>

#include "headrace/device/cuda_calls.hpp"
#include "headrace/device/immortal.hpp"

namespace headrace {
namespace {

using cuda_calls::check;
using cuda_calls::Owned;

constexpr u32 shared_bytes_without_opt_in = 48 * 1024;

class CudaEvent final : public Event {
 public:
  explicit CudaEvent(cudaStream_t stream) {
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event");
    event_.reset(event);
    check(cudaEventRecord(event, stream), "record an event");
  }

  bool done() override {
    const cudaError_t status = cudaEventQuery(handle());
    if (status == cudaErrorNotReady) return false;
    check(status, "run queued work");
    return true;
  }

  void wait() override { check(cudaEventSynchronize(handle()), "run queued work"); }
  [[nodiscard]] cudaEvent_t handle() const { return event_.get(); }

 private:
  Owned<cudaEvent_t, cudaEventDestroy> event_;
};

class CudaModule final : public Module {
 public:
  explicit CudaModule(std::string cubin) : cubin_(std::move(cubin)) {
    cudaLibrary_t library = nullptr;
    check(cudaLibraryLoadData(&library, cubin_.data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
          "load a generated kernel");
    library_.reset(library);
  }

  [[nodiscard]] KernelCode resolve(KernelCode kernel) const override {
    cudaKernel_t entry = nullptr;
    check(cudaLibraryGetKernel(&entry, library_.get(), kernel.name), "find kernel ", kernel.name);
    kernel.cuda = entry;
    return kernel;
  }

 private:
  std::string cubin_;  // The driver loads lazily.
  Owned<cudaLibrary_t, cudaLibraryUnload> library_;
};

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int ordinal) : ordinal_(ordinal) {
    activate();
    cudaDeviceProp card{};
    check(cudaGetDeviceProperties(&card, ordinal), "describe the GPU");
    properties_ = {card.name, card.totalGlobalMem, card.multiProcessorCount,
                   (card.major * 10) + card.minor};
  }

  [[nodiscard]] int ordinal() const { return ordinal_; }
  void activate() const { check(cudaSetDevice(ordinal_), "select the GPU"); }

  void* allocate(std::size_t bytes) override {
    activate();
    void* pointer = nullptr;
    check(cudaMalloc(&pointer, bytes), "allocate device memory");
    return pointer;
  }

  void deallocate(void* pointer) noexcept override {
    synchronize_quietly();  // cudaFree may wait for queued work, but does not promise to.
    static_cast<void>(cudaFree(pointer));
  }

  void* allocate_pinned(std::size_t bytes) override {
    activate();
    void* pointer = nullptr;
    check(cudaHostAlloc(&pointer, bytes, cudaHostAllocPortable), "allocate pinned host memory");
    return pointer;
  }

  void deallocate_pinned(void* pointer) noexcept override {
    synchronize_quietly();
    static_cast<void>(cudaFreeHost(pointer));
  }

  void synchronize() override {
    activate();
    check(cudaDeviceSynchronize(), "run queued work");
  }

  std::unique_ptr<Module> load(const std::string& image) override {
    activate();
    return std::make_unique<CudaModule>(image);
  }

  std::unique_ptr<Stream> borrow_stream(void* native) override;

  void allow_shared_memory(const KernelCode& kernel) {
    if (kernel.shared_bytes <= shared_bytes_without_opt_in) return;
    const std::lock_guard lock(opted_in_mutex_);
    if (opted_in_.contains(kernel.cuda)) return;
    check(cudaFuncSetAttribute(kernel.cuda, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(kernel.shared_bytes)),
          "grant shared memory to kernel ", kernel.name);
    opted_in_.insert(kernel.cuda);
  }

 private:
  std::unique_ptr<Stream> create_stream(Priority priority) override;

  int ordinal_;
  std::mutex opted_in_mutex_;
  std::set<const void*> opted_in_;
};

class CudaStream final : public Stream {
 public:
  CudaStream(CudaDevice& device, Priority priority) : Stream(device), gpu_(device) {
    gpu_.activate();
    // A lower number is more urgent.
    check(cudaStreamCreateWithPriority(&stream_, cudaStreamNonBlocking,
                                       priority == Priority::urgent ? -1 : 0),
          "create a stream");
    owned_.reset(stream_);
  }

  CudaStream(CudaDevice& device, cudaStream_t borrowed)
      : Stream(device, true), gpu_(device), stream_(borrowed) {}

  [[nodiscard]] void* native() const override { return stream_; }

 private:
  cudaStream_t active() {
    gpu_.activate();
    return stream_;
  }

  void do_copy(void* to, const void* from, std::size_t bytes, CopyKind kind) override {
    constexpr std::array kinds{cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost,
                               cudaMemcpyDeviceToDevice};
    check(cudaMemcpyAsync(to, from, bytes, kinds.at(static_cast<std::size_t>(kind)), active()),
          "copy memory");
  }

  void do_fill(void* to, u8 value, std::size_t bytes) override {
    check(cudaMemsetAsync(to, value, bytes, active()), "fill memory");
  }

  void do_launch(const KernelCode& kernel, i64 count, const void* args,
                 std::size_t /*args_bytes*/) override {
    cudaStream_t stream = active();
    gpu_.allow_shared_memory(kernel);
    const i64 blocks =
        kernel.shape == KernelCode::Shape::map ? divide_up<i64>(count, kernel.threads) : count;
    std::array<void*, 2> parameters{const_cast<void*>(args), &count};
    check(cudaLaunchKernel(kernel.cuda, dim3(static_cast<u32>(blocks)), dim3(kernel.threads),
                           parameters.data(), kernel.shared_bytes, stream),
          "launch kernel ", kernel.name);
  }

  void do_submit(std::function<void(void*)> work) override { work(active()); }

  std::shared_ptr<Event> record() override { return std::make_shared<CudaEvent>(active()); }

  void do_wait_for(const std::shared_ptr<Event>& event) override {
    check(cudaStreamWaitEvent(active(), static_cast<CudaEvent&>(*event).handle()),
          "order two streams");
  }

  CudaDevice& gpu_;
  cudaStream_t stream_ = nullptr;
  Owned<cudaStream_t, cudaStreamDestroy> owned_;
};

std::unique_ptr<Stream> CudaDevice::create_stream(Priority priority) {
  return std::make_unique<CudaStream>(*this, priority);
}

std::unique_ptr<Stream> CudaDevice::borrow_stream(void* native) {
  return std::make_unique<CudaStream>(*this, static_cast<cudaStream_t>(native));
}

}  // namespace

CurrentGpuGuard::CurrentGpuGuard(bool uses_gpu) {
  // If this fails, so will the work that it guards.
  if (uses_gpu && count_gpus().count > 1) static_cast<void>(cudaGetDevice(&ordinal_));
}

CurrentGpuGuard::~CurrentGpuGuard() {
  if (ordinal_ >= 0) static_cast<void>(cudaSetDevice(ordinal_));
}

int cuda_calls::ordinal_of(const Device& gpu) {
  return static_cast<const CudaDevice&>(gpu).ordinal();
}

GpuCensus count_gpus() {
  // Streams that share one of the default eight hardware queues wait for each other.
  static const int more_queues = setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0);
  static_cast<void>(more_queues);

  int driver = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) {
    return {0, "no NVIDIA driver is installed"};
  }
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess) return {0, cudaGetErrorString(status)};
  return {count, count == 0 ? "no GPU is visible" : ""};
}

Device& cuda_device(int ordinal) {
  static const Immortal<std::mutex> mutex;
  static const Immortal<std::map<int, CudaDevice>> devices;
  const GpuCensus census = count_gpus();
  if (census.count == 0) fail(ErrorKind::device, "there is no usable GPU: ", census.problem);
  if (ordinal < 0 || ordinal >= census.count) {
    fail(ErrorKind::device, "there is no GPU ", ordinal, "; the ordinals are 0 to ",
         census.count - 1);
  }
  const std::lock_guard lock(*mutex);
  return devices->try_emplace(ordinal, ordinal).first->second;
}

}  // namespace headrace

#else

namespace headrace {

GpuCensus count_gpus() { return {0, "Headrace was built without CUDA"}; }

CurrentGpuGuard::CurrentGpuGuard(bool /*uses_gpu*/) {}
CurrentGpuGuard::~CurrentGpuGuard() { static_cast<void>(ordinal_); }

Device& cuda_device(int /*ordinal*/) {
  fail(ErrorKind::device, "there is no usable GPU: ", count_gpus().problem);
}

}  // namespace headrace

#endif
