#include "headrace/device/module_cache.hpp"

#include <algorithm>
#include <future>
#include <map>
#include <unordered_map>

#include "headrace/device/disk_cache.hpp"
#include "headrace/device/error.hpp"
#include "headrace/device/immortal.hpp"
#include "headrace/device/kernel_sources.hpp"
#include "headrace/device/per_device.hpp"

namespace headrace {
namespace {

constexpr std::uintmax_t max_disk_bytes = std::uintmax_t{1} << 30;

std::string image_of(const Compiler& compiler, const std::string& source) {
  const DiskCache disk(DiskCache::default_directory());
  const std::string key = compiler.identity() + "\n" + source;
  if (std::optional<std::string> image = disk.find(key)) return std::move(*image);

  static std::once_flag trimmed;
  std::call_once(trimmed, [&] { disk.trim(max_disk_bytes); });
  std::string image = compiler.compile(source);
  disk.store(key, image);
  return image;
}

// NVRTC compiles a source on one thread, and one or two of its kernels take most of the time.
class SeparateKernels final : public Module {
 public:
  SeparateKernels(Device& device, const Compiler& compiler,
                  const std::vector<KernelSource>& sources) {
    std::vector<std::future<std::string>> images;
    images.reserve(sources.size());
    for (const KernelSource& source : sources) {
      images.push_back(std::async([&] { return image_of(compiler, source.text); }));
    }
    for (std::size_t i = 0; i < sources.size(); ++i) {
      parts_.push_back({sources[i].name, sources[i].tagged_name, device.load(images[i].get())});
    }
  }

  [[nodiscard]] KernelCode resolve(KernelCode kernel) const override {
    const auto part = std::ranges::find(parts_, std::string_view(kernel.name), &Part::name);
    if (part == parts_.end()) fail(ErrorKind::device, "could not find kernel ", kernel.name);
    kernel.name = part->tagged_name.c_str();
    return part->module->resolve(kernel);
  }

 private:
  struct Part {
    std::string name;
    std::string tagged_name;
    std::unique_ptr<Module> module;
  };
  std::vector<Part> parts_;
};

std::unique_ptr<Module> load_afresh(Device& device, const std::string& source) {
  const Compiler& compiler = compiler_for(device.properties().architecture);
  const std::vector<KernelSource> kernels = separate_kernels(source);
  if (device.is_host() || kernels.empty()) return device.load(image_of(compiler, source));
  return std::make_unique<SeparateKernels>(device, compiler, kernels);
}

class LoadedModules {
 public:
  struct Entry {
    std::mutex loading;
    std::unique_ptr<Module> owner;
    std::atomic<const Module*> module = nullptr;
  };

  explicit LoadedModules(Device& /*device*/) {}

  Entry& entry(const std::string& source) {
    const std::lock_guard lock(mutex_);
    return entries_[source];
  }

 private:
  std::mutex mutex_;
  std::unordered_map<std::string, Entry> entries_;
};

}  // namespace

const Compiler& compiler_for(int architecture) {
  static const Immortal<std::mutex> mutex;
  static const Immortal<std::map<int, std::unique_ptr<Compiler>>> compilers;
  const std::lock_guard lock(*mutex);
  std::unique_ptr<Compiler>& compiler = (*compilers)[architecture];
  if (!compiler)
    compiler = architecture == 0 ? make_host_compiler() : make_gpu_compiler(architecture);
  return *compiler;
}

const Module* find_module(Device& device, const std::string& source) {
  return per_device<LoadedModules>(device).entry(source).module;
}

const Module& load_module(Device& device, const std::string& source) {
  LoadedModules::Entry& entry = per_device<LoadedModules>(device).entry(source);
  const std::lock_guard lock(entry.loading);
  if (!entry.owner) {
    entry.owner = load_afresh(device, source);
    entry.module = entry.owner.get();
  }
  return *entry.owner;
}

}  // namespace headrace
