// One lasting T for each device, made from the device on first use.
#pragma once

#include <map>
#include <mutex>

#include "headrace/device/device.hpp"
#include "headrace/device/immortal.hpp"

namespace headrace {

template <class T>
T& per_device(Device& device) {
  static const Immortal<std::mutex> mutex;
  static const Immortal<std::map<Device*, T>> instances;
  const std::lock_guard lock(*mutex);
  return instances->try_emplace(&device, device).first->second;
}

}  // namespace headrace
