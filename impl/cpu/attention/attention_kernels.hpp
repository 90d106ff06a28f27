// The arithmetic of attention: some queries meet one block of keys, and update their online softmax.
#pragma once

#include "stridecheck/core/dtype.hpp"
#include "stridecheck/impl/cpu/options.hpp"

namespace stridecheck::cpu {

/// Contiguous rows, `pitch` bytes apart.
struct Rows {
  const std::byte* origin;
  Index pitch;
};

/// The most keys in a block, and a multiple of every kernel's tile.
inline constexpr Index block_keys = 96;
/// The most queries that `attend_few` takes at once.
inline constexpr Index few_queries = 4;

/// T is the compute type. With many queries, each has a lane, and the arrays are [channel or key][query].
/// With few, the lanes are the channels, and the arrays are [query][channel or key].
template <class T>
struct AttentionStep {
  Index queries;
  Index keys;
  Index head_size;  ///< With few queries, whole vectors, as is the next.
  Index value_size;
  Rows k;
  Rows v;
  const T* q;       ///< Scaled.
  const T* bias;    ///< Null, or what is added to the scores.
  const T* starts;  ///< Null, or for each query the first key in its band, as the next is the last.
  const T* ends;
  T softcap;
  T* scores;
  T* tops;
  T* totals;
  T* sums;
};

template <class T>
struct AttentionKernels {
  Index lanes;
  Index tile_queries;
  /// k and v are in the compute type.
  void (*attend_tile)(const AttentionStep<T>& step);
  void (*attend_few)(const AttentionStep<T>& step);
  /// Rows of `length` elements times `factor`, with zeros up to a whole vector.
  void (*widen)(T* to, Index to_pitch, Rows from, Index rows, Index length, T factor);
  void (*narrow)(std::byte* to, const T* from, Index length, T factor);
};

template <class T>
const AttentionKernels<T>& attention_kernels(InstructionSet set, DType dtype);

}  // namespace stridecheck::cpu
