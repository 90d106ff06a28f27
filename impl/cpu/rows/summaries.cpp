#include "stridecheck/impl/cpu/rows/summaries.hpp"

#include <cmath>
#include <cstring>

namespace stridecheck::cpu {
namespace {

void merge_integers(Summaries into, Summaries more, Index lanes) {
  for (Index i = 0; i < lanes; ++i) {
    std::array<std::uint64_t, 2> sums{};
    std::memcpy(sums.data(), &into.first[i], sizeof(double));
    std::memcpy(&sums[1], &more.first[i], sizeof(double));
    sums[0] += sums[1];
    std::memcpy(&into.first[i], sums.data(), sizeof(double));
  }
}

/// Chan, Golub and LeVeque's update, which never subtracts two large squares.
void merge_moments(Summaries into, double known, Summaries more, double added, Index lanes) {
  const double share = added / (known + added);
#pragma omp simd
  for (Index i = 0; i < lanes; ++i) {
    const double gap = more.first[i] - into.first[i];
    into.first[i] += gap * share;
    into.second[i] += more.second[i] + gap * gap * (known * share);
  }
}

void merge_exponentials(Summaries into, Summaries more, Index lanes) {
  for (Index i = 0; i < lanes; ++i) {
    const double rise = more.first[i] - into.first[i];
    if (rise > 0) {
      into.first[i] = more.first[i];
      into.second[i] = into.second[i] * std::exp(-rise) + more.second[i];
    } else {
      into.second[i] += rise == 0 ? more.second[i] : more.second[i] * std::exp(rise);
    }
  }
}

void add(double* into, const double* more, Index lanes) {
#pragma omp simd
  for (Index i = 0; i < lanes; ++i) into[i] += more[i];
}

}  // namespace

void merge(Statistic statistic, Summaries into, Index known, Summaries more, Index added, Index lanes) {
  if (known == 0) {
    std::memcpy(into.first, more.first, static_cast<std::size_t>(lanes) * sizeof(double));
    if (statistic > Statistic::integer_sum) {
      std::memcpy(into.second, more.second, static_cast<std::size_t>(lanes) * sizeof(double));
    }
    return;
  }
  switch (statistic) {
    case Statistic::sum: add(into.first, more.first, lanes); break;
    case Statistic::integer_sum: merge_integers(into, more, lanes); break;
    case Statistic::squares: add(into.second, more.second, lanes); break;
    case Statistic::moments:
      merge_moments(into, static_cast<double>(known), more, static_cast<double>(added), lanes);
      break;
    case Statistic::exponentials: merge_exponentials(into, more, lanes); break;
  }
}

}  // namespace stridecheck::cpu
