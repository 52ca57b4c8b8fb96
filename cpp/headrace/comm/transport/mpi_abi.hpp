// The little of Open MPI's binary interface that Headrace uses, so that building needs no MPI. A
// test holds it to mpi.h. Its handles are pointers, and its predefined ones are exported objects.
#pragma once

#include <cstddef>

#include "headrace/comm/transport/library.hpp"

namespace headrace::comm::mpi {

inline constexpr int success = 0;
inline constexpr int any_source = -1;
inline constexpr int thread_multiple = 3;
inline constexpr int max_error_string = 256;
inline constexpr int max_library_version_string = 256;

struct Status {
  int source;
  int tag;
  int error;
  int cancelled;
  std::size_t count;
};

struct Api {
  // Global, since its plug-ins expect that.
  Library library{"libmpi.so.40", RTLD_GLOBAL,
                  "install Open MPI 3 to 5, and put its folder in LD_LIBRARY_PATH"};

  void* comm_world = library["ompi_mpi_comm_world"];
  void* comm_self = library["ompi_mpi_comm_self"];
  void* comm_null = library["ompi_mpi_comm_null"];
  void* byte = library["ompi_mpi_byte"];
  void* errors_return = library["ompi_mpi_errors_return"];

  int (*initialized)(int*) = library["MPI_Initialized"];
  int (*finalized)(int*) = library["MPI_Finalized"];
  int (*init_thread)(int*, char***, int, int*) = library["MPI_Init_thread"];
  int (*query_thread)(int*) = library["MPI_Query_thread"];
  int (*finalize)() = library["MPI_Finalize"];
  int (*get_library_version)(char*, int*) = library["MPI_Get_library_version"];
  int (*error_string)(int, char*, int*) = library["MPI_Error_string"];

  void* (*comm_f2c)(int) = library["MPI_Comm_f2c"];
  int (*comm_dup)(void*, void**) = library["MPI_Comm_dup"];
  int (*comm_free)(void**) = library["MPI_Comm_free"];
  int (*comm_rank)(void*, int*) = library["MPI_Comm_rank"];
  int (*comm_size)(void*, int*) = library["MPI_Comm_size"];
  int (*comm_set_errhandler)(void*, void*) = library["MPI_Comm_set_errhandler"];
  void* comm_null_copy_fn = library["OMPI_C_MPI_COMM_NULL_COPY_FN"];
  int (*comm_create_keyval)(void*, int (*)(void*, int, void*, void*), int*,
                            void*) = library["MPI_Comm_create_keyval"];
  int (*comm_set_attr)(void*, int, void*) = library["MPI_Comm_set_attr"];

  int (*isend)(const void*, int, void*, int, int, void*, void**) = library["MPI_Isend"];
  int (*irecv)(void*, int, void*, int, int, void*, void**) = library["MPI_Irecv"];
  int (*iprobe)(int, int, void*, int*, Status*) = library["MPI_Iprobe"];
  int (*test)(void**, int*, Status*) = library["MPI_Test"];
  int (*cancel)(void**) = library["MPI_Cancel"];
  int (*get_count)(const Status*, void*, int*) = library["MPI_Get_count"];

  // An extension, which may be missing.
  int (*query_cuda_support)() = Library::Symbol{library.find("MPIX_Query_cuda_support")};
};

}  // namespace headrace::comm::mpi
