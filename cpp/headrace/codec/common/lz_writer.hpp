// The back end of every LZ77 format: a block turns a list of literal runs and matches into bytes.
//
// A thread owns single bytes of a window of the output, so the work is even whatever the runs'
// lengths. A byte that comes from a literal or from before the window is simply loaded. Any other
// points at an earlier byte of the window, and pointer jumping resolves chains of those in a
// logarithmic number of steps. The caller has validated the runs; nothing here can fail.
#pragma once

#include "headrace/codec/common/bytes.hpp"
#include "headrace/codec/common/lockstep.hpp"
#include "headrace/codec/tuning.hpp"
#include "headrace/device/simt.hpp"

namespace headrace::codec {

inline constexpr u32 runs_per_thread = 8;
inline constexpr u32 literal_flag = 0x80000000U;

// Runs that are not empty, and follow one another in the output without gaps.
struct RunList {
  static constexpr u32 capacity = runs_per_thread * tuning::writer_threads;

  HR_DEVICE void set_literal(u32 run, u32 start, u32 literal_position) {
    starts[run] = start;
    distances[run] = (start - literal_position) | literal_flag;
  }

  HR_DEVICE void set_match(u32 run, u32 start, u32 offset) {
    starts[run] = start;
    distances[run] = offset;
  }

  u32 starts[capacity];
  // An output position less this, modulo 2^31, is a position in the literals or in the output.
  u32 distances[capacity];
};

struct WriteJob {
  u8* output;
  // They may lie in the output itself, at or after the place where each is written.
  const u8* literals;
  u32 runs;
  u32 begin;
  u32 end;
};

// Lives in shared memory.
class LzWriter {
 public:
  // A barrier lies between filling `list` and this call. The list is free again on return, and the
  // output is visible to the block after its next barrier.
  HR_DEVICE void write(const RunList& list, const WriteJob& job) {
    for (u32 span = job.begin; span < job.end; span += span_bytes) {
      index_row(list, job, span + thread_index() * warp_lanes);
      const u32 span_end = lesser(span + span_bytes, job.end);
      for (u32 window = span; window < span_end; window += window_bytes) {
        sync_block();
        write_window(list, job, window, rows_ + (window - span) / warp_lanes);
      }
    }
  }

 private:
  static constexpr u32 threads = tuning::writer_threads;
  static constexpr u32 depth = tuning::window_bytes_per_thread;
  static constexpr u32 group = tuning::bytes_resolved_together;
  static constexpr u32 window_bytes = depth * threads;
  static constexpr u32 span_bytes = warp_lanes * threads;
  // A cell below this is a byte's value; any other is this plus the index of an earlier cell.
  static constexpr u32 first_pointer = 256;
  static_assert(span_bytes % window_bytes == 0 && depth % group == 0);
  static_assert(first_pointer + window_bytes <= 0x10000);

  // 32 bytes of output: the run of the first, and a bit for each other byte that starts a run.
  struct alignas(8) Row {
    u32 first_run;
    u32 run_starts;
  };

  HR_DEVICE void index_row(const RunList& list, const WriteJob& job, u32 position) {
    Row row{0, 0};
    if (position < job.end) {
      for (u32 step = 1U << highest_bit(job.runs); step > 0; step /= 2) {
        const u32 run = row.first_run + step;
        if (run < job.runs && list.starts[run] <= position) row.first_run = run;
      }
      for (u32 run = row.first_run + 1; run < job.runs; ++run) {
        const u32 lane = list.starts[run] - position;
        if (lane >= warp_lanes) break;
        row.run_starts |= 1U << lane;
      }
    }
    rows_[thread_index()] = row;
  }

  HR_DEVICE void write_window(const RunList& list, const WriteJob& job, u32 window,
                              const Row* rows) {
    const u32 thread = thread_index();
    const u32 size = job.end - window;
    const u32 lanes_up_to_own = (2U << lane_index()) - 1;
    const Row* own_rows = rows + warp_index();
    u32 cells[depth] = {};
    HR_UNROLL
    for (u32 first = 0; first < depth; first += group) {
      if (first * threads >= size) break;
      HR_UNROLL
      for (u32 i = first; i < first + group; ++i) {
        const u32 at = i * threads + thread;
        const Row row = own_rows[i * (threads / warp_lanes)];
        const u32 distance =
            list.distances[row.first_run + count_ones(row.run_starts & lanes_up_to_own)];
        const u8* source = distance >= literal_flag ? job.literals : job.output;
        cells[i] = at < size ? first_pointer + at - distance : 0;
        if (at < size && distance > at) cells[i] = source[(window + at - distance) & ~literal_flag];
      }
    }
    HR_UNROLL
    for (u32 i = 0; i < depth; ++i) cells_[i * threads + thread] = static_cast<u16>(cells[i]);
    sync_block();

    u8* target = job.output + window;
    HR_UNROLL
    for (u32 first = 0; first < depth; first += group) {
      if (first * threads >= size) break;
      resolve(cells + first, first * threads + thread);
      HR_UNROLL
      for (u32 i = first; i < first + group; ++i) {
        const u32 at = i * threads + thread;
        if (at < size) target[at] = static_cast<u8>(cells[i]);
      }
    }
  }

  // No thread waits for another. Whichever version of a cell it sees leads to the same byte, and
  // pointers only lead backwards, so the loop ends; others' progress merely shortens it.
  HR_DEVICE void resolve(u32* cells, u32 at) {
    while (true) {
      u32 any = 0;
      HR_UNROLL
      for (u32 i = 0; i < group; ++i) any |= cells[i];
      if (!warp_continues(any >= first_pointer)) return;
      HR_UNROLL
      for (u32 i = 0; i < group; ++i) {
        if (cells[i] >= first_pointer) cells[i] = atomic_load(cells_ + cells[i] - first_pointer);
      }
      HR_UNROLL
      for (u32 i = 0; i < group; ++i) {
        atomic_store(cells_ + at + i * threads, static_cast<u16>(cells[i]));
      }
    }
  }

  Row rows_[threads];
  u16 cells_[window_bytes];
};

}  // namespace headrace::codec
