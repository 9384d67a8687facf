#include "client/terminal/progress_bar.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim_all.hpp>
#include <cmath>
#include <cstdio>
#include <format>

#include "common/base/sizes.h"

namespace pdconv::client {
namespace {

constexpr auto kRedrawInterval = std::chrono::milliseconds(80);
constexpr const char* kEraseLine = "\r\x1b[K";

size_t TerminalWidth() {
  winsize size{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  return size.ws_col > 0 ? size.ws_col : 80;
}

std::string FormatDuration(double seconds) {
  if (seconds < 60) return std::format("{:.{}f} s", seconds, seconds < 1 ? 2 : 1);
  const auto whole = static_cast<uint64_t>(std::round(seconds));
  if (whole < 3600) return std::format("{} min {} s", whole / 60, whole % 60);
  return std::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

std::string FormatPace(const ProgressLine& line) {
  if (line.seconds <= 0 || line.done <= line.head_start) return "";
  const double rate = static_cast<double>(line.done - line.head_start) / line.seconds;
  const std::string time =
      line.done >= line.total
          ? "in " + FormatDuration(line.seconds)
          : FormatDuration(static_cast<double>(line.total - line.done) / rate) + " left";
  return std::format("{:>10}/s  {}", FormatSize(static_cast<uint64_t>(rate)), time);
}

}  // namespace

std::string ProgressLine::Format(size_t width) const {
  if (total == 0) return (activity + "...").substr(0, width);
  const double share = std::min(1.0, static_cast<double>(done) / static_cast<double>(total));
  // Fixed widths keep the bar from jittering as the figures change.
  const std::string label = std::format("{:11} ", activity);
  const std::string figures = std::format("{:3}% of {} {:29}", static_cast<int>(share * 100),
                                          FormatSize(total), FormatPace(*this));
  const size_t taken = label.size() + figures.size() + std::string_view("[] ").size();
  if (width < taken + 10) return boost::trim_all_copy(label + figures).substr(0, width);
  const size_t cells = std::min<size_t>(width - taken, 40);
  const auto full = static_cast<size_t>(share * static_cast<double>(cells));
  return std::format("{}[{:{}}] {}", label, std::string(full, '='), cells, figures);
}

ProgressBar::ProgressBar() : enabled_(isatty(STDERR_FILENO) == 1) {}

void ProgressBar::Update(const v1::Progress& progress) {
  // Publishing moves no bytes, so a rate would mean nothing.
  const bool moves_bytes = progress.phase() != v1::Progress::PUBLISHING;
  Update(PhaseName(progress.phase()), progress.done_bytes(),
         moves_bytes ? progress.total_bytes() : 0);
}

void ProgressBar::Update(std::string_view activity, uint64_t done, uint64_t total) {
  const Clock::time_point now = Clock::now();
  if (!visible_ || activity != line_.activity || done < line_.done) {
    line_ = {.activity = std::string(activity), .head_start = done};
    started_ = now;
  } else if (now - drawn_ < kRedrawInterval) {
    return;
  }
  line_.done = done;
  line_.total = total;
  line_.seconds = std::chrono::duration<double>(now - started_).count();
  drawn_ = now;
  Draw(line_);
}

void ProgressBar::Finish(std::string_view activity, uint64_t bytes, Clock::time_point started) {
  DrawFinal(activity, bytes, std::chrono::duration<double>(Clock::now() - started).count());
}

void ProgressBar::Finish(std::string_view activity, const v1::Report& report) {
  DrawFinal(activity, report.skipped() ? 0 : report.output_bytes(), report.seconds());
}

void ProgressBar::DrawFinal(std::string_view activity, uint64_t bytes, double seconds) {
  if (bytes == 0) return Clear();
  Draw({.activity = std::string(activity), .done = bytes, .total = bytes, .seconds = seconds});
  if (std::exchange(visible_, false)) std::fputs("\n", stderr);
}

void ProgressBar::Clear() {
  if (std::exchange(visible_, false)) std::fputs(kEraseLine, stderr);
}

void ProgressBar::Draw(const ProgressLine& line) {
  if (!enabled_) return;
  // Some terminals wrap as soon as the last column is written.
  std::fputs((kEraseLine + line.Format(TerminalWidth() - 1)).c_str(), stderr);
  visible_ = true;
}

std::string PhaseName(v1::Progress::Phase phase) {
  if (phase == v1::Progress::PHASE_UNSPECIFIED) return "waiting";
  return boost::to_lower_copy(v1::Progress::Phase_Name(phase));
}

}  // namespace pdconv::client
