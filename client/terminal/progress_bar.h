#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "pdconv/v1/conversion.pb.h"

namespace pdconv::client {

// How far one activity, such as "writing", has come.
struct ProgressLine {
  std::string activity;
  uint64_t done = 0;
  // This is 0 if the total is not known.
  uint64_t total = 0;
  // The bytes that were done before the clock started, as in a resumed upload.
  uint64_t head_start = 0;
  double seconds = 0;

  // Formats the line in at most `width` characters. If space is short, the bar shrinks first.
  std::string Format(size_t width) const;
};

// Draws progress on the last line of stderr, but only if stderr is a terminal. It is for one
// thread.
class ProgressBar {
 public:
  using Clock = std::chrono::steady_clock;

  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { Clear(); }

  void Update(const v1::Progress& progress);
  void Update(std::string_view activity, uint64_t done, uint64_t total);
  // Leaves a full bar with the time taken and the average rate.
  void Finish(std::string_view activity, uint64_t bytes, Clock::time_point started);
  void Finish(std::string_view activity, const v1::Report& report);
  // Erases the bar, so that other output can be written.
  void Clear();

 private:
  void Draw(const ProgressLine& line);
  void DrawFinal(std::string_view activity, uint64_t bytes, double seconds);

  bool enabled_;
  bool visible_ = false;
  ProgressLine line_;
  Clock::time_point started_;
  Clock::time_point drawn_;
};

// Returns the name of a phase, such as "planning" or "writing".
std::string PhaseName(v1::Progress::Phase phase);

}  // namespace pdconv::client
