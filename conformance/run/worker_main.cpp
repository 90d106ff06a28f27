// The process in which a compiled backend runs, so that its crashes and hangs cost one case and no more.
#include <vector>

#include "stridecheck/conformance/run/heap_watch.hpp"

int main(int argc, char** argv) {
  using namespace stridecheck::conformance;
  return serve(std::vector<std::string>(argv + 1, argv + argc), heap_watch());
}
