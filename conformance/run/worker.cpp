#include "stridecheck/conformance/run/worker.hpp"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "stridecheck/conformance/judge/backend_memory.hpp"
#include "stridecheck/conformance/run/protocol.hpp"
#include "stridecheck/core/case_line.hpp"

namespace stridecheck::conformance {
namespace {

/// Several workers share the cores, so their idle threads must not spin.
std::vector<char*> worker_environment() {
  static std::string passive = "OMP_WAIT_POLICY=passive";
  std::vector<char*> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) variables.push_back(*variable);
  variables.push_back(passive.data());
  variables.push_back(nullptr);
  return variables;
}

Outcome killed_by(int signal) {
  return {Verdict::crash, fmt::format("killed by signal {} ({})", signal, strsignal(signal))};
}

Outcome last_words(const Reply& reply, const std::string& line, const Backend& backend, int seconds) {
  if (reply.signal == SIGALRM) return {Verdict::timeout, fmt::format("did not return within {} s", seconds)};
  if (reply.fault_offset < 0) return killed_by(reply.signal);
  const Case steps = parse_case(line).steps;
  const Placement placement(steps, spacing_for(backend));
  const std::string where = placement.describe(reply.step, reply.fault_offset);
  // Only device memory faults where it is backed.
  if (std::ranges::any_of(placement.windows(), [&](const ByteRange& window) {
        return reply.fault_offset >= window.first && reply.fault_offset < window.last;
      })) {
    return {Verdict::memory, fmt::format("dereferenced device memory on the host: {}", where)};
  }
  return {Verdict::memory, fmt::format("read or wrote {}", where)};
}

}  // namespace

void Worker::start() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot make a socket for a worker");
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], worker_socket);
  // What a kernel prints must not be taken for the checker's results.
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  std::array<std::string, 4> words{program_root() / "libexec/stridecheck-worker", backend_.name(),
                                   std::to_string(options_.threads),
                                   std::to_string(options_.timeout_seconds)};
  std::array<char*, 5> arguments{words[0].data(), words[1].data(), words[2].data(), words[3].data(), nullptr};
  const int error =
      posix_spawn(&process_, arguments[0], &actions, nullptr, arguments.data(), worker_environment().data());
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (error != 0) {
    close(ends[0]);
    throw std::system_error(error, std::generic_category(), "cannot start " + words[0]);
  }
  socket_ = ends[0];
}

int Worker::stop() {
  if (socket_ < 0) return 0;
  close(std::exchange(socket_, -1));
  int status = 0;
  while (waitpid(process_, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

bool Worker::receive(void* data, std::size_t bytes) const {
  return bytes == 0 || recv(socket_, data, bytes, MSG_WAITALL) == static_cast<ssize_t>(bytes);
}

Outcome Worker::judge(const std::string& line) {
  if (socket_ < 0) start();
  const std::string request = line + '\n';
  send(socket_, request.data(), request.size(), MSG_NOSIGNAL);

  Reply reply;
  if (!receive(&reply, sizeof reply)) {
    const int status = stop();
    if (WIFSIGNALED(status)) return killed_by(WTERMSIG(status));
    return {Verdict::crash, fmt::format("ended the process with status {}", WEXITSTATUS(status))};
  }
  if (reply.kind == Reply::Kind::signal) {
    stop();
    return last_words(reply, line, backend_, options_.timeout_seconds);
  }
  std::string detail(reply.detail_bytes, '\0');
  if (!receive(detail.data(), detail.size()) || reply.kind == Reply::Kind::error) {
    stop();
    throw std::runtime_error(fmt::format("cannot check '{}': {}", line, detail));
  }
  // After a stray write, nothing in that process can be trusted.
  if (reply.verdict > Verdict::wrong) stop();
  return {reply.verdict, std::move(detail), reply.bound_used, reply.informative};
}

}  // namespace stridecheck::conformance
