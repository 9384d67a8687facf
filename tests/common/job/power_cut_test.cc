// Cuts the power at every step of a job that changes what is durable, on a model of the disk that
// keeps only what POSIX promises: bytes once their file is synced, and a name once its folder is.
#include <fcntl.h>

#include <format>

#include "tests/common/job/job_fixture.h"
#include "tests/support/faulty_os.h"

namespace pdconv::testing::power_cut {
namespace {

namespace fs = std::filesystem;
using Snapshot = std::map<std::string, std::string>;

class DiskModel {
 public:
  // The model starts with all that is in `root` safely on the disk.
  explicit DiskModel(const std::string& root) : root_(Find(root)) { SyncAll(); }

  void Sync(int file) { Sync(*Find(PathOf(file))); }
  void SyncAll() { SyncBelow(*root_); }

  // Returns what a reader finds after the cut, apart from hidden names. A disk may also have
  // written names that it was not asked to: those at depth N are all there if bit N of `eager` is
  // set.
  Snapshot AfterPowerCut(unsigned eager) {
    Snapshot files;
    Collect(*root_, "", eager, files);
    return files;
  }

 private:
  struct Node {
    // This open descriptor follows the node through renames, and stops its inode from being reused.
    Descriptor handle;
    bool is_folder = false;
    std::string bytes;
    std::map<std::string, Node*> names;
  };

  static std::string PathOf(int file) { return std::format("/proc/self/fd/{}", file); }

  // Returns null if another thread has just removed it.
  Node* Find(const std::string& path) {
    Descriptor handle(open(path.c_str(), O_PATH));
    if (!handle) return nullptr;
    const FileStatus status = StatusOf(handle, path);
    const auto found =
        nodes_.try_emplace(status.inode, Node{std::move(handle), status.kind == FileKind::kFolder});
    return &found.first->second;
  }

  std::map<std::string, Node*> NamesNow(const Node& folder) {
    std::map<std::string, Node*> names;
    for (const auto& entry : fs::directory_iterator(PathOf(folder.handle.get()))) {
      if (Node* node = Find(entry.path())) names[entry.path().filename()] = node;
    }
    return names;
  }

  void Sync(Node& node) {
    if (node.is_folder) {
      node.names = NamesNow(node);
    } else {
      node.bytes = ReadFile(PathOf(node.handle.get()));
    }
  }

  void SyncBelow(Node& node) {
    Sync(node);
    for (const auto& [name, child] : node.names) SyncBelow(*child);
  }

  void Collect(const Node& folder, const std::string& prefix, unsigned eager, Snapshot& files) {
    for (const auto& [name, node] : eager % 2 == 1 ? NamesNow(folder) : folder.names) {
      if (name.starts_with('.')) continue;
      files[prefix + name] = node->bytes;
      if (node->is_folder) Collect(*node, prefix + name + "/", eager / 2, files);
    }
  }

  std::map<uint64_t, Node> nodes_;
  Node* root_;
};

struct Case {
  std::string name;
  bool plain_volume = false;
};

void PrintTo(const Case& tested, std::ostream* out) {
  *out << tested.name << (tested.plain_volume ? "_on_plain_volume" : "");
}

class PowerCut : public JobTest, public ::testing::WithParamInterface<Case> {
 protected:
  PowerCut() {
    request_.set_overwrite(true);
    if (Is("large_file")) WriteInput(150);
    if (Is("new_parents")) request_.set_output(out_ / "a/b/model.pdparams");
    if (Is("shards") || Is("resumable") || Is("parts")) Shard(40 * kKiB);
    if (Is("tree") || Is("many_files")) {
      Table table = {Layout::kPaddle};
      for (int i = 0; i < 70; ++i) {
        const std::string folder = Is("tree") ? std::format("block{}/", i % 2) : "";
        // One tensor is large enough to be written directly.
        const int64_t count = Is("many_files") && i == 69 ? 300'000 : 3;
        table.entries.push_back({folder + std::to_string(i), Counting({count})});
      }
      WriteInput(table);
      request_.clear_mapping();
      request_.set_output(out_ / "model");
      request_.set_format("fluid");
    }
    new_ = CleanResult();
    if (Is("new_parents")) return;
    const FaultyOs os(Volume);
    request_.set_dtype("bfloat16");
    Run();
    request_.clear_dtype();
    old_ = Visible();
  }

  static bool Is(std::string_view name) { return GetParam().name == name; }
  static int Volume(const FaultyOs::Call& call) {
    return GetParam().plain_volume ? LikeNetworkVolume(call) : 0;
  }

  void RunWholeJob() {
    for (int part = 0; part < (Is("parts") ? 2 : 1); ++part) {
      if (Is("parts")) request_.mutable_part()->set_count(2);
      if (Is("parts")) request_.mutable_part()->set_index(part);
      Run([](JobContext& context) { context.resume_key = Is("resumable") ? "job" : ""; });
    }
  }

  bool IsOldOutput(Snapshot files) const {
    if (Is("new_parents")) std::erase_if(files, [](auto& file) { return file.first.size() <= 3; });
    // Where two names cannot be exchanged, the old folder is moved aside for a moment, and the next
    // job puts it back.
    const bool moved_aside = GetParam().plain_volume && Is("shards") && files.empty();
    return files == old_ || moved_aside;
  }

  struct Tally {
    int old_outputs = 0;
    int new_outputs = 0;
    int torn_outputs = 0;
    bool durable_at_end = false;
  };

  Tally CutEverywhere(bool disk_honours_syncs) {
    DiskModel disk(out_.path());
    Tally tally;
    const FaultyOs os([&](const FaultyOs::Call& call) {
      if (call.name != "sync" && call.name != "rename") return Volume(call);
      for (unsigned eager = 0; eager < 8; ++eager) {
        const Snapshot files = disk.AfterPowerCut(eager);
        ++(files == new_        ? tally.new_outputs
           : IsOldOutput(files) ? tally.old_outputs
                                : tally.torn_outputs);
      }
      if (call.name == "sync" && disk_honours_syncs) {
        call.flags == FaultyOs::kWholeFileSystem ? disk.SyncAll() : disk.Sync(call.file);
      }
      return Volume(call);
    });
    RunWholeJob();
    tally.durable_at_end = disk.AfterPowerCut(0) == new_;
    return tally;
  }

  Snapshot old_;
  Snapshot new_;
};

TEST_P(PowerCut, LeavesTheOldOutputOrTheNewAndLosesNoFinishedJob) {
  const Tally tally = CutEverywhere(/*disk_honours_syncs=*/true);
  EXPECT_EQ(tally.torn_outputs, 0);
  EXPECT_GT(tally.old_outputs, 0);
  EXPECT_GT(tally.new_outputs, 0);
  EXPECT_TRUE(tally.durable_at_end);
}

TEST_P(PowerCut, WouldTearTheOutputWithoutSyncs) {
  const Tally tally = CutEverywhere(/*disk_honours_syncs=*/false);
  EXPECT_GT(tally.torn_outputs, 0);
  EXPECT_FALSE(tally.durable_at_end);
}

INSTANTIATE_TEST_SUITE_P(Outputs, PowerCut,
                         ::testing::Values(Case{"small_file"}, Case{"large_file"},
                                           Case{"new_parents"}, Case{"shards"}, Case{"resumable"},
                                           Case{"parts"}, Case{"tree"}, Case{"many_files"},
                                           Case{"small_file", true}, Case{"shards", true}));

}  // namespace
}  // namespace pdconv::testing::power_cut
