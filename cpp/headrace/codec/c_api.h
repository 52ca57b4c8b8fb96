/* Batched compression and decompression in plain C.
 *
 * Each call queues work on the caller's stream and returns. It allocates no device memory, never
 * synchronises, and leaves the current CUDA device as it was. Arrays are device memory with one
 * entry for each chunk, and the chunks that they point to are device memory of any alignment. No
 * input makes a call read or write out of bounds or run for ever, and a bad chunk fails alone. */
#ifndef HEADRACE_CODEC_C_API_H
#define HEADRACE_CODEC_C_API_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t hr_codec_format;
enum {
  HR_CODEC_LZ4 = 1,    /* The block format. */
  HR_CODEC_SNAPPY = 2, /* The raw format. */
  HR_CODEC_DEFLATE = 3,
  HR_CODEC_GZIP = 4,
  HR_CODEC_ZLIB = 5,
  HR_CODEC_ZSTD = 6,
  HR_CODEC_GDEFLATE = 7,
  HR_CODEC_CASCADED = 8,
  HR_CODEC_ANS = 9
};

/* The outcome of a call. */
typedef int32_t hr_codec_result;
enum {
  HR_CODEC_SUCCESS = 0,
  HR_CODEC_INVALID_ARGUMENT = 1,
  HR_CODEC_DEVICE_ERROR = 2,
  HR_CODEC_INTERNAL_ERROR = 3
};

/* The cause of this thread's latest failed call. It lasts until the next one fails. */
const char* hr_codec_last_error(void);

/* The outcome of a chunk. The output of one that fails is undefined, and its size is 0. */
typedef uint32_t hr_codec_status;
enum {
  HR_CODEC_CHUNK_OK = 0,
  HR_CODEC_CHUNK_TRUNCATED = 1,
  HR_CODEC_CHUNK_CORRUPT = 2,
  HR_CODEC_CHUNK_WRONG_SIZE = 3,
  HR_CODEC_CHUNK_WRONG_CHECKSUM = 4,
  HR_CODEC_CHUNK_NEEDS_DICTIONARY = 5,
  HR_CODEC_CHUNK_TOO_LARGE = 6, /* 2 GiB or more. */
  HR_CODEC_CHUNK_NO_ROOM = 7,
  HR_CODEC_CHUNK_EXCEEDS_BATCH = 64 /* Beyond the batch's `largest_bytes` or `total_bytes`. */
};

const char* hr_codec_describe_status(hr_codec_status status);

/* The CPU. With a null stream it takes ordinary memory, and the work is done on return. */
enum { HR_CODEC_HOST_DEVICE = -1 };

typedef struct hr_codec_queue {
  int device;   /* A GPU's ordinal, or HR_CODEC_HOST_DEVICE. */
  void* stream; /* A cudaStream_t of that GPU. */
} hr_codec_queue;

/* Sizes are of uncompressed data. They may be greater than the truth, which costs scratch. */
typedef struct hr_codec_batch {
  hr_codec_format format;
  size_t chunks;
  size_t largest_bytes;
  size_t total_bytes;
  /* A hint for compression: the size of the values (1, 2, 4 or 8), or 0 if it is unknown. */
  uint32_t element_bytes;
} hr_codec_batch;

/* Device memory that is aligned to 256 bytes and needs no initial value. Calls on one stream may
 * share it. */
typedef struct hr_codec_scratch {
  void* memory;
  size_t bytes;
} hr_codec_scratch;

/* The room that an output needs for a chunk of up to `input_bytes`. */
hr_codec_result hr_codec_compress_bound(hr_codec_format format, size_t input_bytes, size_t* bound);

hr_codec_result hr_codec_compress_scratch_bytes(hr_codec_batch batch, size_t* bytes);

hr_codec_result hr_codec_compress(hr_codec_batch batch, const void* const* inputs,
                                  const size_t* input_bytes, void* const* outputs,
                                  const size_t* output_room, size_t* output_bytes,
                                  hr_codec_status* statuses, hr_codec_scratch scratch,
                                  hr_codec_queue queue);

hr_codec_result hr_codec_decompressed_sizes_scratch_bytes(size_t chunks, size_t* bytes);

hr_codec_result hr_codec_decompressed_sizes(hr_codec_format format, size_t chunks,
                                            const void* const* inputs, const size_t* input_bytes,
                                            size_t* output_bytes, hr_codec_status* statuses,
                                            hr_codec_scratch scratch, hr_codec_queue queue);

hr_codec_result hr_codec_decompress_scratch_bytes(hr_codec_batch batch, size_t* bytes);

/* `output_bytes` is exact: a chunk that decompresses to any other size fails. */
hr_codec_result hr_codec_decompress(hr_codec_batch batch, const void* const* inputs,
                                    const size_t* input_bytes, void* const* outputs,
                                    const size_t* output_bytes, hr_codec_status* statuses,
                                    hr_codec_scratch scratch, hr_codec_queue queue);

#ifdef __cplusplus
}
#endif

#endif
