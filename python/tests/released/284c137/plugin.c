/* A plugin of ABI version 2, built against the copy of the released header that lies beside it. It
 * relies on each struct of that header. The variant `device` also brings its own memory. */
#include "plugin.h"

#include <stdlib.h>
#include <string.h>

static float* at(const DLTensor* matrix, int64_t row, int64_t column) {
  return (float*)matrix->data + row * matrix->strides[0] + column * matrix->strides[1];
}

static const ScAttribute* attribute(const ScCall* call, const char* name) {
  for (size_t i = 0; i < call->attribute_count; ++i) {
    if (strcmp(call->attributes[i].name, name) == 0) return &call->attributes[i];
  }
  abort();
}

static float product(const ScCall* call, int64_t row, int64_t column) {
  const DLTensor* a = &call->inputs[0].tensor;
  double sum = 0;
  for (int64_t k = 0; k < a->shape[1]; ++k) {
    sum += (double)*at(a, row, k) * *at(&call->inputs[1].tensor, k, column);
  }
  const double beta = attribute(call, "beta")->real;
  const double kept = beta == 0 ? 0 : beta * *at(&call->outputs[0].tensor, row, column);
  return (float)(attribute(call, "alpha")->real * sum + kept);
}

static ScStatus run(void* context, const ScCall* call, ScMessage* why) {
  (void)why;
  if (call->threads < 1 || call->stream != context || call->output_count != 1) return SC_INVALID;
  const DLTensor* out = &call->outputs[0].tensor;
  const int permutes = strcmp(call->op, "permute") == 0;
  const int swaps = permutes && attribute(call, "order")->list[0] % 2 != 0;
  for (int64_t i = 0; i < out->shape[0]; ++i) {
    for (int64_t j = 0; j < out->shape[1]; ++j) {
      *at(out, i, j) =
          permutes ? *at(&call->inputs[0].tensor, swaps ? j : i, swaps ? i : j) : product(call, i, j);
    }
  }
  return SC_OK;
}

static int supports(void* context, const char* op, DLDataType dtype) {
  (void)context;
  return (strcmp(op, "permute") == 0 || strcmp(op, "matmul") == 0) && dtype.code == kDLFloat &&
         dtype.bits == 32;
}

static const char* accepts(void* context, const char* op, DLDataType dtype) {
  (void)context, (void)op, (void)dtype;
  return "rank == 2, span < 100000";
}

static void* allocate(void* context, size_t bytes) {
  (void)context;
  return aligned_alloc(64, (bytes / 64 + 1) * 64);
}

static void release(void* context, void* memory) {
  (void)context;
  free(memory);
}

static ScStatus transfer(void* context, void* to, const void* from, size_t bytes, void* stream,
                         ScMessage* why) {
  (void)why;
  memcpy(to, from, bytes);
  return stream == context ? SC_OK : SC_FAILED;
}

static void* create_stream(void* context) { return context; }

static void destroy_stream(void* context, void* stream) { (void)context, (void)stream; }

static ScStatus await(void* context, void* stream, ScMessage* why) {
  (void)why;
  return stream == context ? SC_OK : SC_FAILED;
}

const ScBackend* stridecheck_backend(const char* variant, ScMessage* why) {
  (void)why;
  static const char* const variants[] = {"device", NULL};
  static const ScDeviceApi api = {.allocate = allocate,
                                  .release = release,
                                  .upload = transfer,
                                  .download = transfer,
                                  .create_stream = create_stream,
                                  .destroy_stream = destroy_stream,
                                  .synchronize = await,
                                  .copy = transfer,
                                  .stall = await};
  static ScBackend backend = {.abi_version = SC_ABI_VERSION,
                              .flags = SC_FLUSHES_SUBNORMALS,
                              .description = "a plugin of ABI 2",
                              .variants = variants,
                              .device = {kDLCPU, 0},
                              .supports = supports,
                              .run = run,
                              .accepts = accepts};
  if (strcmp(variant, "device") == 0) {
    backend.device.device_type = kDLExtDev;
    backend.context = &backend;
    backend.device_api = &api;
  }
  return &backend;
}
