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
  // 0 if unknown.
  uint64_t total = 0;
  // What was done before the clock started, as in a resumed upload.
  uint64_t head_start = 0;
  double seconds = 0;

  // At most `width` characters. The bar shrinks first.
  std::string Format(size_t width) const;
};

// The last line of the terminal on stderr. Shows nothing anywhere else. For one thread.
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
  // Makes way for other output.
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

// "planning", "writing" and so on.
std::string PhaseName(v1::Progress::Phase phase);

}  // namespace pdconv::client
