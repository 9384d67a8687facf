// The examples at the end of each command's help.
#pragma once

namespace pdconv::client::help {

inline constexpr const char* kMain = R"(Examples:
  pdconv inspect model.pt
  pdconv convert model.pt -o model.pdparams --like init.pdparams
  pdconv convert model.pt -o model.pdparams --transpose '*' --keep '*embed*'
  pdconv convert --help

Exit codes:
  0 done    1 verify found a difference    2 bad usage    3 bad input or mapping
  4 worth a retry    5 not allowed    130 cancelled)";

inline constexpr const char* kInspect = R"(Examples:
  pdconv inspect checkpoint.pt --select state_dict
  pdconv inspect init.pdparams --json > init.json)";

inline constexpr const char* kConvert =
    R"(In a PATTERN, * is any text and dots are literal. Quote it, or the shell expands it.

Examples:
  Fit your Paddle model, saved untrained by paddle.save(model.state_dict(), "init.pdparams"):
    pdconv convert model.pt -o model.pdparams --like init.pdparams
  Or say which matrices are Linear weights, and look at the plan first:
    pdconv convert model.pt -o model.pdparams --transpose '*' --keep '*embed*' --dry-run
  A Hugging Face model, for PaddleNLP:
    pdconv convert ./llama -o ./llama-paddle --format paddlenlp --max-shard-size 5GB
  On a daemon that shares no disk with this machine:
    pdconv convert model.pt -o model.pdparams --recipe model.yaml \
        --server converter:7443 --token-file token --upload --download)";

inline constexpr const char* kVerify =
    R"(Give the flags that OUT was converted with. This checks the bytes, not the port of the model.

Examples:
  pdconv verify model.pt model.pdparams --like init.pdparams
  pdconv verify model.pt model.pdparams --transpose '*' --keep '*embed*')";

inline constexpr const char* kWatch =
    R"(In SRC, {n} stands for text without dots, {n#} for digits and {n*} for any text in one name.
On SIGTERM, whatever is left is converted before the watch ends.

Examples:
  pdconv watch 'step-{n}.pt' -o 'out-{n}.pdparams' --like init.pdparams
  pdconv watch 'run/checkpoint-{n#}' -o 'paddle/{n}' --format paddlenlp --once)";

inline constexpr const char* kRecipes = R"(Examples:
  pdconv recipes
  pdconv recipes paddle-names > my-model.yaml)";

inline constexpr const char* kJobs = R"(Examples:
  export PDCONV_SERVER=unix:/run/pdconv/socket
  id=$(pdconv convert model.pt -o model.pdparams --recipe model.yaml --detach)
  pdconv jobs list --state running
  pdconv jobs wait "$id")";

inline constexpr const char* kHealth = R"(Examples:
  pdconv health --server unix:/run/pdconv/socket
  pdconv health --server converter:7443 --tls-ca ca.pem --token-file token)";

}  // namespace pdconv::client::help
