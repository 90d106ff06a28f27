// The process in which a backend runs, so that its crashes and hangs cost one case and no more.
// Arguments: backend, threads, seconds allowed for one call.
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>

#include "stridecheck/conformance/judge/judge.hpp"
#include "stridecheck/conformance/run/protocol.hpp"
#include "stridecheck/core/case_line.hpp"

namespace stridecheck::conformance {
namespace {

void send(const void* data, std::size_t bytes) {
  for (const auto* next = static_cast<const char*>(data); bytes > 0;) {
    const ssize_t sent = write(worker_socket, next, bytes);
    if (sent <= 0) _exit(1);
    next += sent;
    bytes -= static_cast<std::size_t>(sent);
  }
}

void send(Reply reply, std::string_view detail) {
  reply.detail_bytes = detail.size();
  send(&reply, sizeof reply);
  send(detail.data(), detail.size());
}

std::atomic<const BackendMemory*> in_use = nullptr;

void on_signal(int signal, siginfo_t* info, void* /*context*/) {
  static std::atomic_flag reported;
  while (reported.test_and_set()) pause();
  Reply reply{.kind = Reply::Kind::signal, .signal = signal};
  if (const BackendMemory* memory = in_use) {
    reply.step = memory->host().step_number();
    const Index offset =
        reinterpret_cast<std::intptr_t>(info->si_addr) - reinterpret_cast<std::intptr_t>(memory->base());
    const bool is_access = signal == SIGSEGV || signal == SIGBUS;
    if (is_access && offset >= 0 && offset < memory->host().placement().bytes()) reply.fault_offset = offset;
  }
  send(&reply, sizeof reply);
  _exit(1);
}

void catch_signals() {
  static std::array<char, 1 << 16> stack;
  const stack_t alternate{.ss_sp = stack.data(), .ss_flags = 0, .ss_size = stack.size()};
  sigaltstack(&alternate, nullptr);
  struct sigaction action = {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (const int signal : {SIGSEGV, SIGBUS, SIGALRM}) sigaction(signal, &action, nullptr);
  const rlimit no_core_files{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_files);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
}

class Deadline : public Watcher {
 public:
  explicit Deadline(unsigned seconds) : seconds_(seconds) {}

  void entering(const BackendMemory& memory) override {
    in_use = &memory;
    alarm(seconds_);
  }
  void left() override {
    alarm(0);
    in_use = nullptr;
  }

 private:
  unsigned seconds_;
};

void serve(const Backend& backend, int threads, unsigned seconds) {
  Deadline deadline(seconds);
  const std::unique_ptr<FILE, int (*)(FILE*)> requests(fdopen(dup(worker_socket), "r"), fclose);
  std::string line;
  for (int c = 0; (c = getc_unlocked(requests.get())) != EOF;) {
    if (c != '\n') {
      line += static_cast<char>(c);
      continue;
    }
    const Outcome outcome =
        judge(backend, parse_case(line).steps, {.threads = threads, .watcher = &deadline});
    send({.verdict = outcome.verdict, .informative = outcome.informative, .bound_used = outcome.bound_used},
         outcome.detail);
    line.clear();
  }
}

}  // namespace
}  // namespace stridecheck::conformance

int main(int argc, char** argv) {
  using namespace stridecheck::conformance;
  if (argc != 4) {
    std::fputs("stridecheck starts this program itself\n", stderr);
    return 2;
  }
  try {
    catch_signals();
    serve(stridecheck::Backend(argv[1]), std::stoi(argv[2]), static_cast<unsigned>(std::stoul(argv[3])));
    return 0;
  } catch (const std::exception& error) {
    send({.kind = Reply::Kind::error}, error.what());
    return 2;
  }
}
