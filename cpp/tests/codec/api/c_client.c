#include "tests/codec/api/c_client.h"

#include <string.h>

#define TEXT(x) #x
#define TEXT_OF(x) TEXT(x)
#define CHECK(condition) \
  if (!(condition)) return "line " TEXT_OF(__LINE__) ": " #condition

enum { CHUNKS = 4, LARGEST = 1500, TOTAL = 2501 };
static const size_t sizes[CHUNKS] = {LARGEST, 0, 1000, 1};

/* A compressed batch, in device memory but for the last two. */
typedef struct packed {
  hr_codec_batch batch;
  const void* const* streams;
  size_t* stream_bytes;
  hr_codec_status* statuses;
  size_t found_bytes[CHUNKS];
  hr_codec_status found[CHUNKS];
} packed;

static unsigned char byte_of(size_t chunk, size_t at) {
  return (unsigned char)(chunk + at / 64 % 3);
}

static hr_codec_scratch scratch_of(const c_device* device, size_t bytes) {
  const hr_codec_scratch scratch = {device->upload(NULL, bytes), bytes};
  return scratch;
}

/* The last chunk has `short_by` less room than the bound. */
static const char* pack(const c_device* device, hr_codec_batch batch, size_t short_by,
                        packed* result) {
  const void* inputs[CHUNKS];
  void* outputs[CHUNKS];
  size_t room[CHUNKS];
  size_t scratch_bytes = 0;
  for (size_t i = 0; i < CHUNKS; ++i) {
    unsigned char bytes[LARGEST];
    for (size_t at = 0; at < LARGEST; ++at) bytes[at] = byte_of(i, at);
    inputs[i] = device->upload(bytes, sizes[i]);
    CHECK(hr_codec_compress_bound(batch.format, sizes[i], &room[i]) == HR_CODEC_SUCCESS);
    if (i == CHUNKS - 1) room[i] -= short_by;
    outputs[i] = device->upload(NULL, room[i]);
  }
  void* streams = device->upload(outputs, sizeof outputs);
  result->batch = batch;
  result->streams = streams;
  result->stream_bytes = device->upload(NULL, sizeof sizes);
  result->statuses = device->upload(NULL, sizeof result->found);
  CHECK(hr_codec_compress_scratch_bytes(batch, &scratch_bytes) == HR_CODEC_SUCCESS);
  CHECK(hr_codec_compress(batch, device->upload(inputs, sizeof inputs),
                          device->upload(sizes, sizeof sizes), streams,
                          device->upload(room, sizeof room), result->stream_bytes, result->statuses,
                          scratch_of(device, scratch_bytes), device->queue) == HR_CODEC_SUCCESS);
  device->download(result->found_bytes, result->stream_bytes, sizeof sizes);
  device->download(result->found, result->statuses, sizeof result->found);
  return NULL;
}

/* Checks the bytes of each chunk that succeeds. */
static const char* unpack(const c_device* device, packed* batch, const size_t* output_bytes) {
  void* outputs[CHUNKS];
  size_t scratch_bytes = 0;
  for (size_t i = 0; i < CHUNKS; ++i) outputs[i] = device->upload(NULL, sizes[i]);
  CHECK(hr_codec_decompress_scratch_bytes(batch->batch, &scratch_bytes) == HR_CODEC_SUCCESS);
  CHECK(hr_codec_decompress(batch->batch, batch->streams, batch->stream_bytes,
                            device->upload(outputs, sizeof outputs), output_bytes, batch->statuses,
                            scratch_of(device, scratch_bytes), device->queue) == HR_CODEC_SUCCESS);
  device->download(batch->found, batch->statuses, sizeof batch->found);
  for (size_t i = 0; i < CHUNKS; ++i) {
    unsigned char bytes[LARGEST];
    if (batch->found[i] != HR_CODEC_CHUNK_OK) continue;
    device->download(bytes, outputs[i], sizes[i]);
    for (size_t at = 0; at < sizes[i]; ++at) CHECK(bytes[at] == byte_of(i, at));
  }
  return NULL;
}

const char* c_round_trips(const c_device* device, hr_codec_format format) {
  const hr_codec_batch batch = {format, CHUNKS, LARGEST, TOTAL, 0};
  const hr_codec_status all_ok[CHUNKS] = {0};
  packed result;
  const char* failure = pack(device, batch, 0, &result);
  if (failure) return failure;
  CHECK(memcmp(result.found, all_ok, sizeof all_ok) == 0);
  CHECK(result.found_bytes[0] < LARGEST);

  size_t scratch_bytes = 0;
  size_t* measured = device->upload(NULL, sizeof sizes);
  CHECK(hr_codec_decompressed_sizes_scratch_bytes(CHUNKS, &scratch_bytes) == HR_CODEC_SUCCESS);
  CHECK(hr_codec_decompressed_sizes(format, CHUNKS, result.streams, result.stream_bytes, measured,
                                    result.statuses, scratch_of(device, scratch_bytes),
                                    device->queue) == HR_CODEC_SUCCESS);
  failure = unpack(device, &result, measured);
  if (failure) return failure;
  CHECK(memcmp(result.found, all_ok, sizeof all_ok) == 0);
  device->download(result.found_bytes, measured, sizeof sizes);
  CHECK(memcmp(result.found_bytes, sizes, sizeof sizes) == 0);
  return NULL;
}

const char* c_fails_bad_chunks_alone(const c_device* device, hr_codec_format format) {
  const hr_codec_batch modest = {format, CHUNKS, 1000, 1001, 0};
  packed result;
  const char* failure = pack(device, modest, 1, &result);
  if (failure) return failure;
  CHECK(result.found[0] == HR_CODEC_CHUNK_EXCEEDS_BATCH && result.found_bytes[0] == 0);
  CHECK(result.found[1] == HR_CODEC_CHUNK_OK && result.found[2] == HR_CODEC_CHUNK_OK);
  CHECK(result.found[3] == HR_CODEC_CHUNK_NO_ROOM && result.found_bytes[3] == 0);

  const hr_codec_batch batch = {format, CHUNKS, LARGEST, TOTAL, 0};
  failure = pack(device, batch, 0, &result);
  if (failure) return failure;
  /* Neither size may be cut down to 32 bits. */
  const size_t claimed[CHUNKS] = {LARGEST + ((size_t)1 << 32), 0, 1000, 1};
  result.found_bytes[1] += (size_t)1 << 32;
  result.found_bytes[3] = 0;
  result.stream_bytes = device->upload(result.found_bytes, sizeof sizes);
  failure = unpack(device, &result, device->upload(claimed, sizeof claimed));
  if (failure) return failure;
  CHECK(result.found[0] == HR_CODEC_CHUNK_EXCEEDS_BATCH);
  CHECK(result.found[1] == HR_CODEC_CHUNK_TOO_LARGE);
  CHECK(result.found[2] == HR_CODEC_CHUNK_OK && result.found[3] != HR_CODEC_CHUNK_OK);
  return NULL;
}

const char* c_keeps_to_the_declared_total(const c_device* device) {
  enum { MANY = 300, DECLARED = 280 };
  /* A Zstd frame of five bytes in one raw block. */
  static const char frame[] = "\x28\xb5\x2f\xfd\x20\x05\x29\0\0hello";
  const hr_codec_batch batch = {HR_CODEC_ZSTD, MANY, 5, 5 * DECLARED, 0};
  const void* input = device->upload(frame, sizeof frame - 1);
  char* output = device->upload(NULL, 5 * DECLARED);
  const void* inputs[MANY];
  void* outputs[MANY];
  size_t input_bytes[MANY];
  size_t output_bytes[MANY];
  hr_codec_status found[MANY];
  for (size_t i = 0; i < MANY; ++i) {
    inputs[i] = input;
    input_bytes[i] = sizeof frame - 1;
    outputs[i] = i < DECLARED ? output + 5 * i : NULL;
    output_bytes[i] = 5;
  }
  hr_codec_status* statuses = device->upload(NULL, sizeof found);
  size_t scratch_bytes = 0;
  CHECK(hr_codec_decompress_scratch_bytes(batch, &scratch_bytes) == HR_CODEC_SUCCESS);
  CHECK(hr_codec_decompress(batch, device->upload(inputs, sizeof inputs),
                            device->upload(input_bytes, sizeof input_bytes),
                            device->upload(outputs, sizeof outputs),
                            device->upload(output_bytes, sizeof output_bytes), statuses,
                            scratch_of(device, scratch_bytes), device->queue) == HR_CODEC_SUCCESS);
  device->download(found, statuses, sizeof found);
  for (size_t i = 0; i < MANY; ++i) {
    CHECK(found[i] == (i < DECLARED ? HR_CODEC_CHUNK_OK : HR_CODEC_CHUNK_EXCEEDS_BATCH));
  }
  return NULL;
}

static int refused(hr_codec_result result, const char* cause) {
  return result == HR_CODEC_INVALID_ARGUMENT && strstr(hr_codec_last_error(), cause) != NULL;
}

const char* c_names_wrong_arguments(const c_device* device) {
  const hr_codec_batch batch = {HR_CODEC_SNAPPY, 1, 10, 10, 0};
  const hr_codec_batch odd = {HR_CODEC_SNAPPY, 1, 10, 10, 3};
  const hr_codec_batch vast = {HR_CODEC_SNAPPY, (size_t)1 << 40, 10, 10, 0};
  const hr_codec_batch empty = {HR_CODEC_SNAPPY, 0, 0, 0, 0};
  const hr_codec_queue queue = device->queue;
  const hr_codec_queue no_gpu = {99, NULL};
  const hr_codec_scratch enough = scratch_of(device, 4096);
  const hr_codec_scratch small = {enough.memory, 1};
  const hr_codec_scratch skewed = {(char*)enough.memory + 16, 4000};
  void* any = enough.memory;
  size_t bytes = 0;
  CHECK(refused(hr_codec_compress_bound(258, 10, &bytes), "format 258"));
  CHECK(refused(hr_codec_compress_bound(HR_CODEC_LZ4, (size_t)1 << 31, &bytes), "2 GiB"));
  const hr_codec_batch nearly_too_large = {HR_CODEC_SNAPPY, 1, 0x7ffffff0, 0x7ffffff0, 0};
  CHECK(refused(hr_codec_compress_scratch_bytes(nearly_too_large, &bytes), "may compress to"));
  CHECK(refused(hr_codec_compress_bound(HR_CODEC_LZ4, 10, NULL), "bound is null"));
  CHECK(refused(hr_codec_compress_scratch_bytes(odd, &bytes), "element_bytes"));
  CHECK(refused(hr_codec_decompress_scratch_bytes(vast, &bytes), "chunks"));
  CHECK(refused(hr_codec_decompress(batch, any, any, any, any, NULL, enough, queue), "statuses"));
  CHECK(refused(hr_codec_decompress(batch, any, any, any, any, any, small, queue), "are needed"));
  CHECK(refused(hr_codec_decompress(batch, any, any, any, any, any, skewed, queue), "aligned"));
  CHECK(hr_codec_decompress(batch, any, any, any, any, any, enough, no_gpu) ==
        HR_CODEC_DEVICE_ERROR);
  CHECK(strstr(hr_codec_last_error(), "GPU") != NULL);
  CHECK(hr_codec_decompress(empty, NULL, NULL, NULL, NULL, NULL, small, queue) == HR_CODEC_SUCCESS);
  CHECK(strstr(hr_codec_describe_status(HR_CODEC_CHUNK_EXCEEDS_BATCH), "declares") != NULL);
  CHECK(strstr(hr_codec_describe_status(HR_CODEC_CHUNK_TRUNCATED), "ends early") != NULL);
  return NULL;
}
