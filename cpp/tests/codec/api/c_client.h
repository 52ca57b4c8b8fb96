/* Checks of the C API that are themselves written in C. Each returns null, or what failed. */
#ifndef HEADRACE_TESTS_CODEC_API_C_CLIENT_H
#define HEADRACE_TESTS_CODEC_API_C_CLIENT_H

#include "headrace/codec/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct c_device {
  hr_codec_queue queue;
  /* The memory lasts until the test ends. A null `bytes` leaves it undefined. */
  void* (*upload)(const void* bytes, size_t size);
  /* Waits for the queue. */
  void (*download)(void* to, const void* from, size_t size);
} c_device;

const char* c_round_trips(const c_device* device, hr_codec_format format);
const char* c_fails_bad_chunks_alone(const c_device* device, hr_codec_format format);
const char* c_keeps_to_the_declared_total(const c_device* device);
const char* c_names_wrong_arguments(const c_device* device);

#ifdef __cplusplus
}
#endif

#endif
