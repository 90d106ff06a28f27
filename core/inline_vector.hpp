#pragma once

#include <algorithm>
#include <array>
#include <initializer_list>

#include "stridecheck/core/error.hpp"

namespace stridecheck {

/// A vector of fixed capacity, so that validating and planning a call never touch the heap.
template <class T, int Capacity>
class InlineVector {
 public:
  using value_type = T;
  using const_iterator = const T*;

  constexpr InlineVector() = default;
  constexpr InlineVector(std::initializer_list<T> items) : InlineVector(items.begin(), items.end()) {}
  constexpr InlineVector(const T* first, const T* last) {
    for (; first != last; ++first) push_back(*first);
  }

  static constexpr InlineVector filled(int count, const T& item) {
    InlineVector result;
    for (int i = 0; i < count; ++i) result.push_back(item);
    return result;
  }

  constexpr int size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr T* begin() { return items_.data(); }
  constexpr T* end() { return begin() + size_; }
  constexpr const T* begin() const { return items_.data(); }
  constexpr const T* end() const { return begin() + size_; }
  constexpr T& operator[](int i) { return begin()[i]; }
  constexpr const T& operator[](int i) const { return begin()[i]; }
  constexpr T& back() { return begin()[size_ - 1]; }
  constexpr const T& back() const { return begin()[size_ - 1]; }

  constexpr void push_back(const T& item) {
    if (size_ == Capacity) refuse("more than {} axes", Capacity);
    begin()[size_++] = item;
  }
  constexpr void insert(int position, const T& item) {
    push_back(item);
    std::rotate(begin() + position, end() - 1, end());
  }
  constexpr void erase(int position) {
    for (int i = position + 1; i < size_; ++i) begin()[i - 1] = begin()[i];
    --size_;
  }
  constexpr void truncate(int size) { size_ = std::min(size_, size); }

  /// Stable, and unlike std::stable_sort it does not allocate.
  template <class Less>
  constexpr void sort(Less less) {
    for (int i = 1; i < size_; ++i) {
      for (int j = i; j > 0 && less((*this)[j], (*this)[j - 1]); --j) std::swap((*this)[j], (*this)[j - 1]);
    }
  }

  friend constexpr bool operator==(const InlineVector& a, const InlineVector& b) {
    if (a.size_ != b.size_) return false;
    for (int i = 0; i < a.size_; ++i) {
      if (a[i] != b[i]) return false;
    }
    return true;
  }

 private:
  std::array<T, Capacity> items_{};
  int size_ = 0;
};

}  // namespace stridecheck
