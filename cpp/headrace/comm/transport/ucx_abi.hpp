// The little of UCX's binary interface that Headrace uses, so that building needs no UCX. A test
// holds it to ucp.h. UCX reads only the fields that a mask names, so structures may end early.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>

#include "headrace/comm/transport/library.hpp"

namespace headrace::comm::ucx {

inline constexpr unsigned api_major = 1;
inline constexpr unsigned api_minor = 12;

using Status = std::int8_t;
inline constexpr Status ok = 0;
inline constexpr Status in_progress = 1;
// Where a call returns a request, the addresses from this one to -1 are errors.
inline constexpr Status err_last = -100;

struct Params {
  std::uint64_t field_mask;
  std::uint64_t features;
};
inline constexpr std::uint64_t param_field_features = 1;
inline constexpr std::uint64_t feature_tag = 1;

struct ContextAttr {
  std::uint64_t field_mask;
  std::size_t request_size;
  int thread_mode;
  std::uint64_t memory_types;
};
inline constexpr std::uint64_t attr_field_memory_types = 1 << 2;
inline constexpr int memory_type_host = 0;
inline constexpr int memory_type_cuda = 1;

struct WorkerParams {
  std::uint64_t field_mask;
  int thread_mode;
};
inline constexpr std::uint64_t worker_param_field_thread_mode = 1;
inline constexpr int thread_mode_serialized = 1;

struct EpParams {
  std::uint64_t field_mask;
  const void* address;
  int err_mode;
  void (*err_handler)(void* argument, void* endpoint, Status status);
  void* err_argument;
};
inline constexpr std::uint64_t ep_param_field_remote_address = 1;
inline constexpr std::uint64_t ep_param_field_err_handling_mode = 1 << 1;
inline constexpr std::uint64_t ep_param_field_err_handler = 1 << 2;
inline constexpr int err_handling_mode_peer = 1;
inline constexpr std::uint32_t ep_close_flag_force = 1;

struct RequestParam {
  std::uint32_t op_attr_mask = 0;
  std::uint32_t flags = 0;
  void* request = nullptr;
  void* cb = nullptr;
  std::uint64_t datatype = 0;
  void* user_data = nullptr;
  void* reply_buffer = nullptr;
  int memory_type = 0;
  void* recv_info = nullptr;
  void* memh = nullptr;
};
inline constexpr std::uint32_t op_attr_field_flags = 1 << 4;
inline constexpr std::uint32_t op_attr_field_memory_type = 1 << 6;
inline constexpr std::uint32_t op_attr_flag_no_imm_cmpl = 1 << 16;

using Tag = std::uint64_t;
struct TagRecvInfo {
  Tag sender_tag;
  std::size_t length;
};

// Contexts, configurations, workers, endpoints and requests are opaque pointers.
struct Api {
  Library library{"libucp.so.0", RTLD_LOCAL,
                  "install UCX 1.12 or later, and put its folder in LD_LIBRARY_PATH"};

  const char* (*get_version_string)() = library["ucp_get_version_string"];
  const char* (*status_string)(Status) = library["ucs_status_string"];
  Status (*config_read)(const char*, const char*, void**) = library["ucp_config_read"];
  Status (*config_modify)(void*, const char*, const char*) = library["ucp_config_modify"];
  void (*config_release)(void*) = library["ucp_config_release"];
  Status (*init_version)(unsigned, unsigned, const Params*, const void*,
                         void**) = library["ucp_init_version"];
  Status (*context_query)(void*, ContextAttr*) = library["ucp_context_query"];
  void (*cleanup)(void*) = library["ucp_cleanup"];

  Status (*worker_create)(void*, const WorkerParams*, void**) = library["ucp_worker_create"];
  Status (*worker_get_address)(void*, void**, std::size_t*) = library["ucp_worker_get_address"];
  void (*worker_release_address)(void*, void*) = library["ucp_worker_release_address"];
  unsigned (*worker_progress)(void*) = library["ucp_worker_progress"];
  void (*worker_destroy)(void*) = library["ucp_worker_destroy"];

  Status (*ep_create)(void*, const EpParams*, void**) = library["ucp_ep_create"];
  void (*ep_print_info)(void*, FILE*) = library["ucp_ep_print_info"];
  void* (*ep_close_nbx)(void*, const RequestParam*) = library["ucp_ep_close_nbx"];

  void* (*tag_send_nbx)(void*, const void*, std::size_t, Tag,
                        const RequestParam*) = library["ucp_tag_send_nbx"];
  void* (*tag_recv_nbx)(void*, void*, std::size_t, Tag, Tag,
                        const RequestParam*) = library["ucp_tag_recv_nbx"];
  void* (*tag_probe_nb)(void*, Tag, Tag, int, TagRecvInfo*) = library["ucp_tag_probe_nb"];
  Status (*tag_recv_request_test)(void*, TagRecvInfo*) = library["ucp_tag_recv_request_test"];
  Status (*request_check_status)(void*) = library["ucp_request_check_status"];
  void (*request_cancel)(void*, void*) = library["ucp_request_cancel"];
  void (*request_free)(void*) = library["ucp_request_free"];
};

}  // namespace headrace::comm::ucx
