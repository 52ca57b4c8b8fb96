// A block takes segments off the list until none is left, and makes a Zstd block of each. It prices
// three parses, fits the tables to the cheapest, and codes it in its own working memory.
#include "headrace/codec/zstd/encode/literals_encoder.hpp"
#include "headrace/codec/zstd/encode/sequences_encoder.hpp"

namespace headrace::codec::zstd {
namespace {

struct EncodeShared {
  BitRing ring;
  Census censuses[2];
  LiteralsEncoder literals;
  FieldEncoder fields[field_count];
  union {
    StrideParser strides;
    LiteralMap map;
    CodeLengthBuilder builder;
    StateChain chains[field_count];
  };
  u64 task;
};

// Every thread holds the same state, and so takes the same branches.
class SegmentEncoder {
 public:
  HR_DEVICE SegmentEncoder(const EncodeBatch& batch, SegmentTask task, EncodeShared& shared)
      : batch_(batch), shared_(shared), task_(task) {
    const Chunk& chunk = batch.chunks[task.chunk];
    const u32 start = task.segment * segment_bytes;
    segment_ = {in_global_memory(chunk.input) + start,
                lesser(chunk.input_bytes - start, segment_bytes)};
  }

  HR_DEVICE void run() {
    choose_parse();
    if (is_one_value_) {
      copy_spans(open_block(BlockType::rle, segment_.size, 1), {segment_.data, 1});
    } else if (price_ >= 8 * price_of_bit * segment_.size || !write_compressed()) {
      copy_spans(open_block(BlockType::raw, segment_.size, segment_.size), segment_);
    }
  }

 private:
  [[nodiscard]] HR_DEVICE u8* area(u32 index) const {
    return in_global_memory(batch_.areas) +
           u64{block_index() * areas_per_encoder + index} * batch_.area_bytes;
  }

  // The best parse so far has its census and its matches in one of two places, and the next to be
  // tried takes the other.
  HR_DEVICE void choose_parse() {
    enum Candidate : u8 { no_matches, found_matches, stride_matches };
    ScanScratch& scan = shared_.ring.scan;
    HR_NO_UNROLL
    for (u32 candidate = no_matches; candidate <= stride_matches; ++candidate) {
      const u32 place = 1 - place_;
      auto* matches = reinterpret_cast<Match*>(area(place));
      Parse parse{matches, 0};
      if (candidate == found_matches) {
        const Parse found = batch_.lists.of(task_.chunk, task_.segment);
        parse = paying_matches(found, price_ / segment_.size, matches, scan);
      }
      if (candidate == stride_matches) parse = shared_.strides.parse(segment_, matches, scan);
      if (candidate != no_matches && parse.count == 0) continue;
      const u32 price = shared_.censuses[place].take(segment_, parse, shared_.map, scan);
      if (price >= price_) continue;
      price_ = price;
      parse_ = parse;
      place_ = place;
      is_one_value_ = shared_.censuses[place].literals[segment_.data[0]] == segment_.size;
      if (is_one_value_) return;
    }
  }

  // False if that is no shorter than the segment.
  HR_DEVICE bool write_compressed() {
    const Census& census = shared_.censuses[place_];
    Bytes literals = segment_;
    if (parse_.count > 0) {
      shared_.map.mark(segment_.size, parse_, shared_.ring.scan);
      literals = shared_.map.gather(segment_, BitSink(shared_.ring, area(2)));
    }
    const u32 warp = warp_index();
    if (warp == field_count) shared_.literals.fit(census.literals, shared_.builder);
    if (warp < field_count && lane_index() == 0 && parse_.count > 0) {
      shared_.fields[warp].fit(warp, census.codes[warp], parse_.count);
    }
    sync_block();

    u8* sections = area(1 - place_);
    const CodedLiterals coded =
        shared_.literals.encode(literals, census.literals, shared_.ring, sections);
    const BitSink sink(shared_.ring, sections + round_up(coded.content.size, 4U));
    const Bytes sequences = SequencesEncoder(shared_.fields, shared_.chains, sink).encode(parse_);
    const u32 bytes = coded.header_bytes + coded.content.size + sequences.size;
    if (bytes >= segment_.size) return false;
    u8* content = open_block(BlockType::compressed, bytes, bytes);
    if (thread_index() == 0) store_little_endian(content, coded.header, coded.header_bytes);
    copy_spans(copy_spans(content + coded.header_bytes, coded.content), sequences);
    return true;
  }

  // Returns where the content goes.
  [[nodiscard]] HR_DEVICE u8* open_block(BlockType type, u32 block_size, u32 content_bytes) const {
    const Chunk& chunk = batch_.chunks[task_.chunk];
    u8* slot = in_global_memory(slot_of(chunk, task_.segment));
    if (thread_index() == 0) {
      const bool is_last = task_.segment == (chunk.input_bytes - 1) / segment_bytes;
      store_little_endian(slot, block_header(type, block_size, is_last), block_header_bytes);
      atomic_add(batch_.sizes + task_.chunk, block_header_bytes + content_bytes);
    }
    return slot + block_header_bytes;
  }

  const EncodeBatch& batch_;
  EncodeShared& shared_;
  SegmentTask task_;
  Bytes segment_{};
  Parse parse_{};
  u32 price_ = ~0U;
  u32 place_ = 0;
  bool is_one_value_ = false;
};

struct Encode {
  using Args = EncodeBatch;
  using Shared = EncodeShared;
  static constexpr u32 threads = encoder_threads;
  static constexpr int min_blocks = encoder_tuning::encoders_per_multiprocessor;

  static HR_DEVICE void run(const Args& batch, Shared& shared) {
    shared.ring.clear();
    while (true) {
      if (thread_index() == 0) shared.task = atomic_add(&batch.counters->taken, u64{1});
      sync_block();
      if (shared.task >= batch.counters->listed) return;
      SegmentEncoder(batch, batch.tasks[shared.task], shared).run();
    }
  }
};

}  // namespace

HR_BLOCK_KERNEL(zstd_encode_kernel, Encode);

}  // namespace headrace::codec::zstd
