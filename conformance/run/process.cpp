#include "stridecheck/conformance/run/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <system_error>
#include <thread>

#include "stridecheck/conformance/run/interruption.hpp"

namespace stridecheck::conformance {
namespace {

using namespace std::chrono_literals;

[[noreturn]] void fail(int error, const std::string& what) {
  throw std::system_error(error, std::generic_category(), what);
}

std::vector<char*> environment_with(std::vector<std::string>& added) {
  std::vector<char*> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) variables.push_back(*variable);
  for (std::string& variable : added) variables.push_back(variable.data());
  variables.push_back(nullptr);
  return variables;
}

pid_t spawn(std::vector<std::string>& command, std::vector<std::string>& defaults, int socket, int output,
            int clock) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  // Through numbers that no source has, or one could be overwritten before it is used.
  const int spare = std::max({socket, output, clock, worker_clock}) + 1;
  for (const auto& [from, to] : {std::pair{socket, spare},
                                 {clock, spare + 1},
                                 {output, STDOUT_FILENO},
                                 {STDOUT_FILENO, STDERR_FILENO},
                                 {spare, worker_socket},
                                 {spare + 1, worker_clock}}) {
    posix_spawn_file_actions_adddup2(&actions, from, to);
  }
  for (const int used : {spare, spare + 1}) posix_spawn_file_actions_addclose(&actions, used);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  std::vector<char*> arguments;
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  pid_t id = 0;
  const int error = posix_spawn(&id, arguments[0], &actions, &attributes, arguments.data(),
                                environment_with(defaults).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail(error, "cannot start " + command[0]);
  return id;
}

}  // namespace

void pass_on(const std::string& output) {
  static std::atomic<Index> room = 16 << 10;
  if (output.empty()) return;
  const Index before = room.fetch_sub(std::ssize(output));
  if (before <= 0) return;
  std::fwrite(output.data(), 1, static_cast<std::size_t>(std::min(before, std::ssize(output))), stderr);
  if (before <= std::ssize(output)) {
    std::fputs("\nstridecheck: more output of passing cases is not shown\n", stderr);
  }
}

Descriptor::Descriptor(int number) : number_(number) {
  if (number < 0) fail(errno, "cannot set up a worker");
}

Descriptor::~Descriptor() { close(number_); }

Process::Process(std::vector<std::string> command, std::vector<std::string> defaults) {
  connect([&](int socket, int output, int clock) { id_ = spawn(command, defaults, socket, output, clock); });
}

Process::Process(const std::function<void(const std::array<int, 4>&)>& ask) {
  std::array ends{-1, -1};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  control_.emplace(ends[0]);
  const Descriptor its_control(ends[1]);
  connect([&](int socket, int output, int clock) { ask({socket, output, clock, its_control.get()}); });
}

void Process::connect(const std::function<void(int, int, int)>& start) {
  std::array ends{-1, -1};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  socket_.emplace(ends[0]);
  const Descriptor its_socket(ends[1]);
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail(errno, "cannot set up a worker");
  output_pipe_.emplace(ends[0]);
  const Descriptor its_output(ends[1]);
  fcntl(ends[0], F_SETFL, O_NONBLOCK);

  const Descriptor clock(memfd_create("stridecheck-clock", MFD_CLOEXEC));
  void* shared = ftruncate(clock.get(), sizeof(CallClock)) != 0
                     ? MAP_FAILED
                     : mmap(nullptr, sizeof(CallClock), PROT_READ | PROT_WRITE, MAP_SHARED, clock.get(), 0);
  if (shared == MAP_FAILED) fail(errno, "cannot set up a worker");
  clock_ = {static_cast<CallClock*>(shared), [](CallClock* held) { munmap(held, sizeof *held); }};
  start(its_socket.get(), its_output.get(), clock.get());
}

Process::~Process() { stop(false); }

void Process::send(std::string_view text) const {
  // If it has died, receive() will say so.
  if (socket_) ::send(socket_->get(), text.data(), text.size(), MSG_NOSIGNAL);
}

bool Process::has_ended() const {
  if (control_) {
    pollfd watched{control_->get(), POLLIN, 0};
    return poll(&watched, 1, 0) > 0;
  }
  siginfo_t info{};
  return waitid(P_PID, static_cast<id_t>(id_), &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

void Process::read_output() {
  std::array<char, 1 << 14> buffer;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  while (output_pipe_ && output_.size() <= most_output_bytes) {
    const ssize_t count = read(output_pipe_->get(), buffer.data(), buffer.size());
    if (count == 0) output_pipe_.reset();
    if (count <= 0) return;
    output_.append(buffer.data(), static_cast<std::size_t>(count));
  }
}

Process::Wait Process::receive(std::span<std::byte> bytes, std::chrono::seconds allowed) {
  while (!bytes.empty() && socket_) {
    if (interrupting_signal != 0) throw Interrupted();
    const int socket = socket_->get();
    std::array<pollfd, 2> watched{
        {{socket, POLLIN, 0}, {output_pipe_ ? output_pipe_->get() : -1, POLLIN, 0}}};
    poll(watched.data(), watched.size(), 50);
    if (watched[1].revents != 0) read_output();
    if (output_.size() > most_output_bytes) return Wait::flooded;
    if (watched[0].revents != 0) {
      const ssize_t count = recv(socket, bytes.data(), bytes.size(), MSG_DONTWAIT);
      if (count <= 0) return Wait::ended;
      bytes = bytes.subspan(static_cast<std::size_t>(count));
      continue;
    }
    // A child of the worker may be keeping the socket open.
    if (has_ended() && poll(watched.data(), 1, 0) == 0) return Wait::ended;
    const auto started = clock_->started.load();
    if (started.count() != 0 && CallClock::Clock::now().time_since_epoch() - started > allowed) {
      return Wait::timed_out;
    }
  }
  return bytes.empty() ? Wait::received : Wait::ended;
}

std::string Process::take_output() { return std::exchange(output_, {}); }

int Process::stop(bool politely) {
  if (is_stopped()) return status_;
  socket_.reset();
  for (auto waited = 0ms; politely && waited < 2s && !has_ended(); waited += 1ms) {
    read_output();
    std::this_thread::sleep_for(1ms);
  }
  if (control_) {
    shutdown(control_->get(), SHUT_WR);
    status_ = SIGKILL;  // If the server has gone, and its workers with it.
    while (recv(control_->get(), &status_, sizeof status_, MSG_WAITALL) < 0 && errno == EINTR) {
    }
    control_.reset();
  } else {
    // It has not been reaped, so the number is still its own.
    kill(-id_, SIGKILL);
    kill(id_, SIGKILL);
    while (waitpid(id_, &status_, 0) < 0 && errno == EINTR) {
    }
    id_ = 0;
  }
  read_output();
  return status_;
}

}  // namespace stridecheck::conformance
