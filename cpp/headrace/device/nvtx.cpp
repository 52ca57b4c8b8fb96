#include "headrace/device/nvtx.hpp"

#ifdef HEADRACE_WITH_CUDA

#include <nvtx3/nvToolsExt.h>

namespace headrace::nvtx {
namespace {

nvtxDomainHandle_t domain() {
  static const nvtxDomainHandle_t handle = nvtxDomainCreateA("headrace");
  return handle;
}

nvtxEventAttributes_t named(const char* name) {
  nvtxEventAttributes_t attributes{};
  attributes.version = NVTX_VERSION;
  attributes.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  attributes.messageType = NVTX_MESSAGE_TYPE_ASCII;
  attributes.message.ascii = name;
  return attributes;
}

}  // namespace

void push(const char* name) {
  const nvtxEventAttributes_t attributes = named(name);
  nvtxDomainRangePushEx(domain(), &attributes);
}

void pop() { nvtxDomainRangePop(domain()); }

std::uint64_t start(const char* name) {
  const nvtxEventAttributes_t attributes = named(name);
  return nvtxDomainRangeStartEx(domain(), &attributes);
}

void end(std::uint64_t range) { nvtxDomainRangeEnd(domain(), range); }

}  // namespace headrace::nvtx

#else

namespace headrace::nvtx {

void push(const char* /*name*/) {}
void pop() {}
std::uint64_t start(const char* /*name*/) { return 0; }
void end(std::uint64_t /*range*/) {}

}  // namespace headrace::nvtx

#endif
