#pragma once

#include <type_traits>
#include <utility>

namespace stridecheck {

template <class Signature>
class FunctionRef;

/// A callable that is borrowed, so that passing one allocates nothing and templates end here.
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  template <class Callable>
    requires(!std::is_same_v<Callable, FunctionRef> && std::is_invocable_v<const Callable&, Args...>)
  FunctionRef(const Callable& callable)
      : callable_(&callable), invoke_([](const void* erased, Args... args) -> Result {
          return (*static_cast<const Callable*>(erased))(std::forward<Args>(args)...);
        }) {}

  Result operator()(Args... args) const { return invoke_(callable_, std::forward<Args>(args)...); }

 private:
  const void* callable_;
  Result (*invoke_)(const void*, Args...);
};

}  // namespace stridecheck
