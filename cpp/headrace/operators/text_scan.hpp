// Reads CSV files or JSON lines.
#pragma once

#include "headrace/flow/channel.hpp"
#include "headrace/io/text/request.hpp"
#include "headrace/operators/scan_quota.hpp"

namespace headrace {

Task<> scan_text(Context& context, const TextScanRequest& request, ScanQuota& quota,
                 Channel& output);

}  // namespace headrace
