// One thread's part of a matrix product: some rows by some columns, over the whole depth.
//
// For each slice of the depth, a is packed once. Then b is packed a block at a time, which stays in
// L2 while six rows of a at a time go through it. Packing absorbs any strides, widens narrow types and
// applies their scales. An operand that would be used too little to repay it is read where it lies.
#pragma once

#include "stridecheck/impl/cpu/product/word_multiplier.hpp"

namespace stridecheck::cpu {

class BlockMultiplier {
 public:
  /// For parts of at most this many rows and columns.
  BlockMultiplier(const plan::Product& product, const ProductMethod& method, const Options& options,
                  Index rows, Index columns);

  void multiply(const plan::PerOperand& batch_offsets, Index row, Index rows, Index column, Index columns);

 private:
  void accumulate(const plan::Matrix& c, const plan::Matrix& a, const plan::Matrix& b, Index rows,
                  Index columns, const Scalar& beta);
  plan::Matrix pack_a(const plan::Matrix& a, Index rows, Index depth);
  void pack_b(const plan::Matrix& b, Index depth, Index columns);
  void scale_a(Index rows, Index first_term, Index depth) const;
  void scale_b(Index first_term, Index depth, Index column, Index columns) const;
  void widen(std::byte* to, Index elements) const;
  void copy_block(const plan::Matrix& to, DType to_dtype, const plan::Matrix& from, DType from_dtype,
                  Index rows, Index columns) const;

  const plan::Product& product_;
  const ProductMethod& method_;
  Options options_;
  const ProductKernels& kernels_;
  const Movers& movers_;
  DType compute_;
  Index size_;
  Index compute_size_;
  Index a_pitch_;  ///< In elements, as is the next.
  Index panel_pitch_;
  Scratch scratch_;
  std::optional<WordMultiplier> words_;  ///< It has buffers of its own, in place of the next four.
  std::byte* packed_a_ = nullptr;
  std::byte* packed_b_ = nullptr;
  std::byte* gathered_b_ = nullptr;  ///< Rows with gaps are closed up here first.
  std::byte* narrow_ = nullptr;      ///< Narrow types are packed here, and then widened.
  plan::Matrix result_;
  Index first_row_ = 0;  ///< Of the part that is being multiplied, as is the next.
  Index first_column_ = 0;
};

}  // namespace stridecheck::cpu
