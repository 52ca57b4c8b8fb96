// Holds the declarations in comm/transport to the libraries' own headers.
#include <gtest/gtest.h>

#include <array>
#include <cstddef>
#include <type_traits>

#include "headrace/comm/transport/mpi_abi.hpp"
#include "headrace/comm/transport/ucx_abi.hpp"

#define OMPI_SKIP_MPICXX
#include <mpi.h>
#include <ucp/api/ucp.h>

namespace headrace::test {
namespace {

namespace mpi = comm::mpi;
namespace ucx = comm::ucx;

// What decides how a value is passed.
template <class T>
constexpr int passing_of() {
  if constexpr (std::is_void_v<T>) {
    return 0;
  } else {
    return std::is_pointer_v<T> ? -1 : static_cast<int>(sizeof(T));
  }
}

template <class Function>
struct Passing;
template <class Result, class... Arguments>
struct Passing<Result (*)(Arguments...)> {
  static constexpr std::array value{passing_of<Result>(), passing_of<Arguments>()...};
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types.
#define EXPECT_CALL_ALIKE(Api, ours, theirs) \
  EXPECT_EQ(Passing<decltype(Api::ours)>::value, Passing<decltype(&theirs)>::value)
#define EXPECT_UCP_ALIKE(name) EXPECT_CALL_ALIKE(ucx::Api, name, ucp_##name)
#define EXPECT_FIELD_ALIKE(Ours, ours, Theirs, theirs)                      \
  EXPECT_EQ(std::pair(offsetof(Ours, ours), sizeof(decltype(Ours{}.ours))), \
            std::pair(offsetof(Theirs, theirs), sizeof(decltype(Theirs{}.theirs))))
#define EXPECT_FIELD(Ours, Theirs, field) EXPECT_FIELD_ALIKE(Ours, field, Theirs, field)
#define EXPECT_NUMBER(ours, theirs) EXPECT_EQ(static_cast<i64>(ours), static_cast<i64>(theirs))
// NOLINTEND(bugprone-macro-parentheses)
using i64 = std::int64_t;

TEST(Abi, UcxStructuresAndNumbers) {
  EXPECT_FIELD(ucx::Params, ucp_params_t, features);
  EXPECT_FIELD(ucx::ContextAttr, ucp_context_attr_t, memory_types);
  EXPECT_FIELD(ucx::WorkerParams, ucp_worker_params_t, thread_mode);
  EXPECT_FIELD(ucx::EpParams, ucp_ep_params_t, address);
  EXPECT_FIELD(ucx::EpParams, ucp_ep_params_t, err_mode);
  EXPECT_FIELD_ALIKE(ucx::EpParams, err_handler, ucp_ep_params_t, err_handler.cb);
  EXPECT_FIELD_ALIKE(ucx::EpParams, err_argument, ucp_ep_params_t, err_handler.arg);
  EXPECT_FIELD(ucx::RequestParam, ucp_request_param_t, op_attr_mask);
  EXPECT_FIELD(ucx::RequestParam, ucp_request_param_t, flags);
  EXPECT_FIELD(ucx::RequestParam, ucp_request_param_t, memory_type);
  EXPECT_FIELD(ucx::TagRecvInfo, ucp_tag_recv_info_t, sender_tag);
  EXPECT_FIELD(ucx::TagRecvInfo, ucp_tag_recv_info_t, length);
  EXPECT_EQ(sizeof(ucx::TagRecvInfo), sizeof(ucp_tag_recv_info_t));
  EXPECT_EQ(sizeof(ucx::Status), sizeof(ucs_status_t));

  EXPECT_NUMBER(ucx::ok, UCS_OK);
  EXPECT_NUMBER(ucx::in_progress, UCS_INPROGRESS);
  EXPECT_NUMBER(ucx::err_last, UCS_ERR_LAST);
  EXPECT_NUMBER(ucx::param_field_features, UCP_PARAM_FIELD_FEATURES);
  EXPECT_NUMBER(ucx::feature_tag, UCP_FEATURE_TAG);
  EXPECT_NUMBER(ucx::attr_field_memory_types, UCP_ATTR_FIELD_MEMORY_TYPES);
  EXPECT_NUMBER(ucx::memory_type_host, UCS_MEMORY_TYPE_HOST);
  EXPECT_NUMBER(ucx::memory_type_cuda, UCS_MEMORY_TYPE_CUDA);
  EXPECT_NUMBER(ucx::worker_param_field_thread_mode, UCP_WORKER_PARAM_FIELD_THREAD_MODE);
  EXPECT_NUMBER(ucx::thread_mode_serialized, UCS_THREAD_MODE_SERIALIZED);
  EXPECT_NUMBER(ucx::ep_param_field_remote_address, UCP_EP_PARAM_FIELD_REMOTE_ADDRESS);
  EXPECT_NUMBER(ucx::ep_param_field_err_handling_mode, UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE);
  EXPECT_NUMBER(ucx::ep_param_field_err_handler, UCP_EP_PARAM_FIELD_ERR_HANDLER);
  EXPECT_NUMBER(ucx::err_handling_mode_peer, UCP_ERR_HANDLING_MODE_PEER);
  EXPECT_NUMBER(ucx::ep_close_flag_force, UCP_EP_CLOSE_FLAG_FORCE);
  EXPECT_NUMBER(ucx::op_attr_field_flags, UCP_OP_ATTR_FIELD_FLAGS);
  EXPECT_NUMBER(ucx::op_attr_field_memory_type, UCP_OP_ATTR_FIELD_MEMORY_TYPE);
  EXPECT_NUMBER(ucx::op_attr_flag_no_imm_cmpl, UCP_OP_ATTR_FLAG_NO_IMM_CMPL);
}

TEST(Abi, UcxCalls) {
  EXPECT_CALL_ALIKE(ucx::Api, status_string, ucs_status_string);
  EXPECT_UCP_ALIKE(get_version_string);
  EXPECT_UCP_ALIKE(config_read);
  EXPECT_UCP_ALIKE(config_modify);
  EXPECT_UCP_ALIKE(config_release);
  EXPECT_UCP_ALIKE(init_version);
  EXPECT_UCP_ALIKE(context_query);
  EXPECT_UCP_ALIKE(cleanup);
  EXPECT_UCP_ALIKE(worker_create);
  EXPECT_UCP_ALIKE(worker_get_address);
  EXPECT_UCP_ALIKE(worker_release_address);
  EXPECT_UCP_ALIKE(worker_progress);
  EXPECT_UCP_ALIKE(worker_destroy);
  EXPECT_UCP_ALIKE(ep_create);
  EXPECT_UCP_ALIKE(ep_print_info);
  EXPECT_UCP_ALIKE(ep_close_nbx);
  EXPECT_UCP_ALIKE(tag_send_nbx);
  EXPECT_UCP_ALIKE(tag_recv_nbx);
  EXPECT_UCP_ALIKE(tag_probe_nb);
  EXPECT_UCP_ALIKE(tag_recv_request_test);
  EXPECT_UCP_ALIKE(request_check_status);
  EXPECT_UCP_ALIKE(request_cancel);
  EXPECT_UCP_ALIKE(request_free);
}

TEST(Abi, OpenMpi) {
  EXPECT_FIELD_ALIKE(mpi::Status, source, MPI_Status, MPI_SOURCE);
  EXPECT_FIELD_ALIKE(mpi::Status, cancelled, MPI_Status, _cancelled);
  EXPECT_EQ(sizeof(mpi::Status), sizeof(MPI_Status));
  EXPECT_NUMBER(mpi::success, MPI_SUCCESS);
  EXPECT_NUMBER(mpi::any_source, MPI_ANY_SOURCE);
  EXPECT_NUMBER(mpi::thread_multiple, MPI_THREAD_MULTIPLE);
  EXPECT_NUMBER(mpi::max_error_string, MPI_MAX_ERROR_STRING);
  EXPECT_NUMBER(mpi::max_library_version_string, MPI_MAX_LIBRARY_VERSION_STRING);

  EXPECT_CALL_ALIKE(mpi::Api, initialized, MPI_Initialized);
  EXPECT_CALL_ALIKE(mpi::Api, finalized, MPI_Finalized);
  EXPECT_CALL_ALIKE(mpi::Api, init_thread, MPI_Init_thread);
  EXPECT_CALL_ALIKE(mpi::Api, query_thread, MPI_Query_thread);
  EXPECT_CALL_ALIKE(mpi::Api, finalize, MPI_Finalize);
  EXPECT_CALL_ALIKE(mpi::Api, get_library_version, MPI_Get_library_version);
  EXPECT_CALL_ALIKE(mpi::Api, error_string, MPI_Error_string);
  EXPECT_CALL_ALIKE(mpi::Api, comm_f2c, MPI_Comm_f2c);
  EXPECT_CALL_ALIKE(mpi::Api, comm_dup, MPI_Comm_dup);
  EXPECT_CALL_ALIKE(mpi::Api, comm_free, MPI_Comm_free);
  EXPECT_CALL_ALIKE(mpi::Api, comm_rank, MPI_Comm_rank);
  EXPECT_CALL_ALIKE(mpi::Api, comm_size, MPI_Comm_size);
  EXPECT_CALL_ALIKE(mpi::Api, comm_set_errhandler, MPI_Comm_set_errhandler);
  EXPECT_CALL_ALIKE(mpi::Api, comm_create_keyval, MPI_Comm_create_keyval);
  EXPECT_CALL_ALIKE(mpi::Api, comm_set_attr, MPI_Comm_set_attr);
  EXPECT_CALL_ALIKE(mpi::Api, isend, MPI_Isend);
  EXPECT_CALL_ALIKE(mpi::Api, irecv, MPI_Irecv);
  EXPECT_CALL_ALIKE(mpi::Api, iprobe, MPI_Iprobe);
  EXPECT_CALL_ALIKE(mpi::Api, test, MPI_Test);
  EXPECT_CALL_ALIKE(mpi::Api, cancel, MPI_Cancel);
  EXPECT_CALL_ALIKE(mpi::Api, get_count, MPI_Get_count);
}

}  // namespace
}  // namespace headrace::test
