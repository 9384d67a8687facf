#include "server/daemon.h"

#include <grpcpp/impl/service_type.h>

#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "common/base/stop_signals.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "proto/rpc/conventions.h"
#include "server/rpc/listener.h"
#include "server/rpc/service.h"
#include "server/support/log.h"

namespace pdconv::server {
namespace {

// Docker sends SIGKILL 10 s after SIGTERM, so the daemon stops by itself just before that.
constexpr std::chrono::seconds kDrainTime(9);

FileSystem OpenRoots(const Settings& settings) {
  std::vector<FileSystem::Root> roots;
  roots.reserve(settings.roots.size() + settings.read_only_roots.size());
  for (const auto& path : settings.roots) roots.push_back({path, /*writable=*/true});
  for (const auto& path : settings.read_only_roots) roots.push_back({path, /*writable=*/false});
  if (roots.empty()) {
    Fail(ErrorKind::kUsage, "name a folder that jobs may use, as in: pdconvd --root /data");
  }
  for (const FileSystem::Root& root : roots) {
    if ((FileSystem().Resolve(root.path) + "/").starts_with(settings.state + "/")) {
      Fail(ErrorKind::kUsage, "the root {} is in the state folder; give --state one of its own",
           Quote(root.path));
    }
  }
  return FileSystem(roots).At(FileSystem().Resolve(roots.front().path));
}

FileSystem WithoutOwnFiles(FileSystem roots, const Settings& settings, const Listener& listener) {
  for (const auto& path : {settings.state, settings.token_file, settings.tls_key, settings.tls_cert,
                           settings.tls_client_ca}) {
    if (!path.empty()) roots = roots.Without(FileSystem().Resolve(path));
  }
  for (const std::string& path : listener.socket_paths()) {
    const std::string socket = FileSystem().Resolve(path);
    roots = roots.Without(socket).Without(socket + ".lock");
  }
  return roots;
}

std::jthread Every(std::chrono::milliseconds period, std::function<void()> chore) {
  return std::jthread([period, chore = std::move(chore)](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any never;
    while (!never.wait_for(lock, stop, period, [&] { return stop.stop_requested(); })) {
      try {
        chore();
      } catch (const std::exception& error) {
        Log(Level::kError, "cleanup failed", {{"error", error.what()}});
      }
    }
  });
}

// Ends the process after `time`, since a job that is stuck in the kernel would otherwise hold up
// the stop for ever. That is safe, because the store and the outputs survive a kill at any moment.
void LeaveAfter(std::chrono::seconds time) {
  std::thread([time] {
    std::this_thread::sleep_for(time);
    Log(Level::kWarning, "stopped without waiting for a stuck job");
    std::_Exit(EXIT_SUCCESS);
  }).detach();
}

}  // namespace

void RunDaemon(Settings settings) {
  const sigset_t stop_signals = BlockStopSignals();
  std::signal(SIGPIPE, SIG_IGN);
  StartLog(settings.log_level);
  settings.state =
      FileSystem().Resolve(settings.state.empty() ? rpc::DefaultStateFolder() : settings.state);
  if (settings.listen.empty()) settings.listen = {rpc::DefaultAddress()};

  const MemoryShares shares(settings);
  const FileSystem all_roots = OpenRoots(settings);
  const std::string token = rpc::LoadToken(settings.token_file);
  Listener listener(settings, !token.empty());
  Database database(settings.state);
  const FileSystem roots = WithoutOwnFiles(all_roots, settings, listener);
  Runtime runtime({.memory = settings.memory,
                   .threads = settings.threads,
                   .shared = true,
                   .host_reserve = shares.total()});

  TransferSpace transfers(settings.state + "/transfers",
                          {.quota = settings.transfer_quota,
                           .count = std::max<size_t>(shares.max_queue, 1000),
                           .idle_time = settings.keep_transfers,
                           // A caller needs this long to notice a break and come back.
                           .grace_time = 2 * settings.stall_timeout});
  JobStore store(database);
  JobNotifier notifier(store);
  Metrics metrics;
  JobLifecycle lifecycle(store, notifier, metrics);
  const JobServices services{runtime, roots, transfers, store, lifecycle, notifier, metrics};
  JobRunner runner(services, shares.running_requests);
  Scheduler scheduler(runner, settings.large_jobs, shares.max_queue);
  JobIntake intake(services, scheduler);
  CallTracker tracker(token, shares.max_calls, settings.stall_timeout);

  const auto info = [&] {
    const Scheduler::Counts jobs = scheduler.counts();
    v1::Info now;
    now.set_version(Version());
    now.set_queued_jobs(jobs.queued);
    now.set_running_jobs(jobs.running);
    now.set_memory_bytes(settings.memory);
    now.set_memory_in_use_bytes(runtime.memory_in_use());
    now.set_transfer_quota_bytes(settings.transfer_quota);
    now.set_transfer_in_use_bytes(transfers.bytes_in_use());
    return now;
  };
  const auto exporter = settings.metrics.empty() ? nullptr : metrics.Serve(settings.metrics, info);
  const auto service = MakeConverterService(services, intake, tracker, shares, info);
  listener.Start(*service, shares);
  Log(Level::kInfo, "serving",
      {{"version", VersionAndCommit()},
       {"state", settings.state},
       {"queued", info().queued_jobs()}});
  scheduler.Start();
  const std::jthread reviewer = Every(std::chrono::milliseconds(200), [&] { tracker.Review(); });
  const std::jthread cleaner = Every(std::chrono::seconds(1), [&] {
    transfers.Sweep();
    store.Expire(settings.keep_jobs);
  });

  int signal = 0;
  sigwait(&stop_signals, &signal);
  LeaveAfter(kDrainTime);
  listener.ReportNotServing();
  tracker.Close();
  Log(Level::kInfo, "draining");
  scheduler.Stop();
  notifier.CloseAll(rpc::ToStatus(Stopping()));
  listener.Stop();
  Log(Level::kInfo, "stopped", {{"queued", info().queued_jobs()}});
}

}  // namespace pdconv::server
