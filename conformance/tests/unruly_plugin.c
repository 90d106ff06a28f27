/* neg on f32, in plain C against plugin.h alone. A variant misbehaves when x has 13 elements. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "plugin.h"

static char habit[32];

static int has_habit(const char* name) { return strcmp(habit, name) == 0; }

static int supports(void* context, const char* op, DLDataType dtype) {
  (void)context;
  return strcmp(op, "neg") == 0 && dtype.code == kDLFloat && dtype.bits == 32;
}

static ScStatus misbehave(const DLTensor* x, float* out, ScMessage* why) {
  if (has_habit("abort")) abort();
  if (has_habit("exit")) _exit(0);
  if (has_habit("hang")) pause();
  if (has_habit("reshape")) x->shape[0] = 1;
  if (has_habit("underrun")) out[-1] = 0;
  if (has_habit("overrun")) out[16] = 0;
  snprintf(why->text, sizeof why->text, "<b>thirteen</b>");
  if (has_habit("fail")) return SC_FAILED;
  if (has_habit("refuse")) return SC_INVALID;
  return has_habit("scribble") ? SC_UNSUPPORTED : SC_OK;
}

static ScStatus run(void* context, const ScCall* call, ScMessage* why) {
  (void)context;
  const DLTensor* x = &call->inputs[0].tensor;
  const DLTensor* out = &call->outputs[0].tensor;
  if (x->ndim != 1) {
    snprintf(why->text, sizeof why->text, "vectors only");
    return SC_UNSUPPORTED;
  }
  for (int64_t i = 0; i < x->shape[0]; ++i) {
    ((float*)out->data)[i * out->strides[0]] = -((const float*)x->data)[i * x->strides[0]];
  }
  return x->shape[0] == 13 ? misbehave(x, out->data, why) : SC_OK;
}

const ScBackend* stridecheck_backend(const char* variant, ScMessage* why) {
  static ScBackend backend = {SC_ABI_VERSION, 0,        "neg in C", NULL, {kDLCPU, 0},
                              NULL,           supports, run,        NULL, NULL};
  (void)why;
  snprintf(habit, sizeof habit, "%s", variant);
  backend.abi_version = SC_ABI_VERSION + (has_habit("future") ? 1 : 0);
  return &backend;
}
