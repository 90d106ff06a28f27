#include <cerrno>
#include <cstring>
#include <fstream>

#include "stridecheck/core/case_line.hpp"
#include "stridecheck/core/scanner.hpp"

namespace stridecheck {
namespace {

/// Read in pieces and not by size, so that a pipe works too.
std::string read_text(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  std::array<char, 1 << 16> piece{};
  while (file) {
    file.read(piece.data(), piece.size());
    text.append(piece.data(), static_cast<std::size_t>(file.gcount()));
    if (text.size() > max_case_file_bytes) {
      refuse("{}: a case file is at most {} MiB", path.string(), max_case_file_bytes >> 20);
    }
  }
  if (!file.eof()) refuse("{}: cannot read it: {}", path.string(), std::strerror(errno));
  if (text.find('\0') != std::string::npos) {
    refuse("{}: this is not UTF-8 text; save it as UTF-8", path.string());
  }
  return text;
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  return line;
}

}  // namespace

std::vector<CaseLine> read_case_file(const std::filesystem::path& path) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  const std::string text = read_text(path);
  std::vector<CaseLine> cases;
  std::string above;
  std::string_view rest = text;
  for (int number = 1; !rest.empty(); ++number) {
    std::string_view line = take_line(rest);
    if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
    if (Scanner(line).at_end()) {
      above += line;
      continue;
    }
    std::string origin = fmt::format("{}:{}", path.string(), number);
    try {
      cases.push_back(parse_case(line));
    } catch (const InputError& error) {
      refuse("{}: {}", origin, error.what());
    }
    cases.back().origin = std::move(origin);
    cases.back().above = std::exchange(above, {});
    cases.back().comment = line.substr(std::min(line.find('#'), line.size()));
  }
  return cases;
}

std::vector<std::filesystem::path> case_files_in(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == ".cases") files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace stridecheck
