// The part of storage/ that the programs may use for files of their own, such as the daemon's job
// store and the uploads that it holds. Checkpoints and outputs are reached only through jobs.h.
#pragma once

// IWYU pragma: begin_exports
#include "common/storage/bytes/checksum.h"
#include "common/storage/posix/file_system.h"
#include "common/storage/posix/file_walk.h"
#include "common/storage/posix/folder.h"
#include "common/storage/posix/input_file.h"
#include "common/storage/posix/os.h"
#include "common/storage/posix/paths.h"
#include "common/storage/posix/store.h"
#include "common/storage/publishing/sequential_io.h"
// IWYU pragma: end_exports
