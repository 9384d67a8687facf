#!/usr/bin/env bash
# Records what a released pdconv stores, so that tests can check that later releases open it.
# Usage: make_archive.sh FOLDER_OF_THE_RELEASED_PROGRAMS ARCHIVE. It needs grpcurl and python3.
set -euo pipefail
programs=$(realpath "$1")
archive=$(realpath "$2")
checkpoint=$(realpath "$(dirname "$0")/../formats/layer/plain.safetensors")
cd "$(mktemp -d)"
mkdir -p root/model
cp "$checkpoint" root/model/model.safetensors

# A folder of shards, and a single file, each with its marks.
(
  cd root
  "$programs/pdconv" convert model -o shards --transpose '*' --format pdparams --max-shard-size 16
  "$programs/pdconv" convert model -o single.pdparams --transpose '*'
)

# One long job holds the only place for large jobs. The padding makes the others look large, so they
# queue behind it.
truncate -s 1G root/model/padding
python3 - <<'PYTHON'
import json, struct
size = 8 << 30
header = json.dumps({"w": {"dtype": "U8", "shape": [size], "data_offsets": [0, size]}}).encode()
with open("root/long.safetensors", "wb") as file:
    file.write(struct.pack("<Q", len(header)) + header)
    file.truncate(8 + len(header) + size)
PYTHON

"$programs/pdconvd" --root root --state state --listen "unix:$PWD/socket" --large-jobs 1 &
daemon=$!
until [[ -S socket ]]; do sleep 0.1; done
call() { grpcurl -plaintext -d "$2" "unix://$PWD/socket" "pdconv.v1.Converter/$1"; }

recipe='steps: [{transpose: weight}]'
crc=$(python3 -c 'import sys, zlib; print(zlib.crc32(sys.argv[1].encode()))' "$recipe")
encoded=$(printf %s "$recipe" | base64 -w0)
call StartUpload '{"upload_id": "recipe", "size": '${#recipe}', "file_count": 1}'
call WriteUpload '{"upload_id": "recipe", "chunk": {"path": "r.yaml", "file_size": '${#recipe}',
  "data": "'"$encoded"'", "crc32": '"$crc"'}}'

call SubmitJob '{"request_id": "interrupted", "convert": {"input": "long.safetensors",
  "output": "interrupted.pdparams", "mapping": {"recipe": "identity"}}}'
call SubmitJob '{"request_id": "queued", "convert": {"input": "model", "output": "queued.pdparams",
  "mapping": {"recipe_file": {"path": "r.yaml", "content": "'"$encoded"'"}}}}'
call SubmitJob '{"request_id": "transfers", "convert": {"input": "model",
  "output": "download:out.pdparams", "mapping": {"recipe_file": {"path": "upload:recipe/r.yaml"}}}}'
kill "$daemon"
wait "$daemon"

# The interrupted job gets a small input, so that it ends soon when it is run again.
rm root/model/padding
cp "$checkpoint" root/long.safetensors
tar --create --gzip --format=posix --xattrs --owner=0 --group=0 --numeric-owner --file "$archive" \
  root state
rm -r "$PWD"
