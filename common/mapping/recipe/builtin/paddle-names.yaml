about: The default for PyTorch input. Strip wrapper prefixes and use Paddle's BatchNorm names
optional: true
steps:
  # torch.compile and DataParallel wrap a model, in either order.
  - replace: {"._orig_mod.": "."}
  - rename:
      "_orig_mod.module.*": "*"
      "_orig_mod.*": "*"
      "module.module.*": "*"
      "module.*": "*"
  - drop: ["*.num_batches_tracked", num_batches_tracked]
  - rename:
      "*.running_mean": "*._mean"
      "*.running_var": "*._variance"
      running_mean: _mean
      running_var: _variance
