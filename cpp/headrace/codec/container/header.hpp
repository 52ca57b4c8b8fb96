// Making a container's header, and judging one before anything is allocated for it.
#pragma once

#include <string>

#include "headrace/codec/container/format.hpp"
#include "headrace/codec/options.hpp"

namespace headrace::codec::container {

// Throws if a container cannot have them.
void require_valid(const ManagerOptions& options);

// Without the container's size and the checksums.
Header make_header(Method method, const ManagerOptions& options, u64 content_bytes);

Method method_of(const Header& header);
ManagerOptions options_of(const Header& header);

u64 largest_container_bytes(const Header& header);

struct Verdict {
  Status status = Status::ok;
  std::string problem;
};

// `header` is the start of a buffer of `bytes`, with zeros past that buffer's end.
Verdict judge(const Header& header, u64 bytes, u64 most_content_bytes);

}  // namespace headrace::codec::container
