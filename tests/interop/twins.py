"""Builds one model in both frameworks. Every block maps [batch, n, n] to the same shape."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import paddle
import torch


@dataclass
class Side:
    """One of the two frameworks, and the size `n` that nearly every axis has."""

    is_torch: bool
    n: int

    @property
    def lib(self) -> Any:
        return torch if self.is_torch else paddle

    @property
    def nn(self) -> Any:
        return self.lib.nn

    def pick(self, for_torch: Any, for_paddle: Any) -> Any:
        return for_torch if self.is_torch else for_paddle

    def layer(self, name: str, *args: Any, **kwargs: Any) -> Any:
        """Makes a layer from PyTorch's name for it. Paddle's differs only in writing "1D"."""
        in_paddle = name.replace("1d", "1D").replace("2d", "2D")
        return getattr(self.nn, self.pick(name, in_paddle))(*args, **kwargs)

    def linear(self, inputs: int = 0, outputs: int = 0, bias: bool = True) -> Any:
        flag = {} if bias else {self.pick("bias", "bias_attr"): False}
        return self.nn.Linear(inputs or self.n, outputs or self.n, **flag)

    def parameter(self, *shape: int) -> Any:
        if self.is_torch:
            return torch.nn.Parameter(torch.zeros(shape))
        return paddle.create_parameter(shape, "float32", is_bias=True)

    def module(self, forward: Callable[[Any, Any], Any], **members: Any) -> Any:
        base = self.pick(torch.nn.Module, paddle.nn.Layer)
        module = type("Block", (base,), {"forward": forward})()
        for name, member in members.items():
            setattr(module, name, member)
        return module


Block = Callable[[Side], Any]


def embedding(s: Side) -> Any:
    return s.module(lambda m, x: x + m.fc(s.lib.arange(s.n)), fc=s.nn.Embedding(s.n, s.n))


def mlp(s: Side, bias: bool = True) -> Any:
    return s.nn.Sequential(s.linear(s.n, 7, bias), s.nn.Tanh(), s.linear(7, s.n, bias))


def conv_transpose(s: Side) -> Any:
    return s.layer(s.pick("ConvTranspose1d", "Conv1DTranspose"), s.n, s.n, 3, padding=1)


def plain_batch_norm(s: Side) -> Any:
    flags = s.pick({"affine": False}, {"weight_attr": False, "bias_attr": False})
    return s.layer("BatchNorm1d", s.n, **flags)


def bilinear(s: Side) -> Any:
    def forward(m: Any, x: Any) -> Any:
        rows = x.reshape([-1, s.n])
        return m.mix(rows, rows.cos()).reshape(x.shape)

    return s.module(forward, mix=s.nn.Bilinear(s.n, s.n, s.n))


def attention(s: Side, key_size: int = 0) -> Any:
    size = key_size or s.n

    def forward(m: Any, x: Any) -> Any:
        result = m.attn(x, x.cos()[:, :, :size], x.sin()[:, :, :size])
        return result[0] if s.is_torch else result

    make = s.pick(
        partial(torch.nn.MultiheadAttention, batch_first=True), paddle.nn.MultiHeadAttention
    )
    return s.module(forward, attn=make(s.n, 2, kdim=size, vdim=size))


def transformer(s: Side) -> Any:
    flags = s.pick({"batch_first": True}, {})
    return s.module(
        lambda m, x: m.decoder(x, m.encoder(x)),
        encoder=s.nn.TransformerEncoderLayer(s.n, 2, s.n, **flags),
        decoder=s.nn.TransformerDecoderLayer(s.n, 2, s.n, **flags),
    )


def recurrent(kind: str, layers: int, both_ways: bool, s: Side, projects: bool = False) -> Any:
    flags = s.pick(
        {"batch_first": True, "bidirectional": both_ways},
        {"direction": "bidirect" if both_ways else "forward"},
    )
    if projects:
        flags["proj_size"] = s.n
    name = s.pick(kind, "SimpleRNN" if kind == "RNN" else kind)

    def forward(m: Any, x: Any) -> Any:
        y = m.rnn(x)[0]
        return y[:, :, : s.n] - 2 * y[:, :, -s.n :]

    return s.module(forward, rnn=s.layer(name, s.n, s.n + 2 * projects, layers, **flags))


def normed(norm: str, parametrized: bool, is_linear: bool, s: Side) -> Any:
    layer = s.linear() if is_linear else s.layer("Conv1d", s.n, s.n, 1)
    utils = s.nn.utils.parametrizations if s.is_torch and parametrized else s.nn.utils
    flags = {"dim": 1} if norm == "weight_norm" and is_linear and not s.is_torch else {}
    return getattr(utils, norm)(layer, **flags)


def tied_head(s: Side) -> Any:
    table = s.nn.Embedding(s.n, s.n)
    head = s.linear(bias=False) if s.is_torch else s.module(lambda m, x: x @ m.weight.T)
    head.weight = table.weight
    return s.module(lambda m, x: m.head(x + m.table(s.lib.arange(s.n))), table=table, head=head)


def shared_linear(s: Side) -> Any:
    linear = s.linear()
    return s.module(lambda m, x: m.again(m.once(x).tanh()), once=linear, again=linear)


def scalars(s: Side) -> Any:
    return s.module(
        lambda m, x: x * m.gain + m.shift,
        gain=s.parameter(*s.pick((), (1,))),
        shift=s.parameter(*s.pick((1,), ())),
    )


# --like alone must convert each of these.
CONVENTIONS: dict[str, Block] = {
    "linear": lambda s: s.linear(),
    "linear_without_bias": lambda s: s.linear(bias=False),
    "embedding": embedding,
    "mlp": mlp,
    "mlp_without_bias": partial(mlp, bias=False),
    "conv": lambda s: s.layer("Conv1d", s.n, s.n, 3, padding=1),
    "conv_transpose": conv_transpose,
    "batch_norm": lambda s: s.layer("BatchNorm1d", s.n),
    "batch_norm_without_affine": plain_batch_norm,
    "instance_norm": lambda s: s.layer("InstanceNorm1d", s.n, **s.pick({"affine": True}, {})),
    "group_norm": lambda s: s.nn.GroupNorm(2, s.n),
    "layer_norm": lambda s: s.nn.LayerNorm(s.n),
    "layer_norm_2d": lambda s: s.nn.LayerNorm([s.n, s.n]),
    "prelu": lambda s: s.nn.PReLU(s.n),
    "bilinear": bilinear,
    "attention": attention,
    "attention_with_narrow_keys": partial(attention, key_size=3),
    "transformer": transformer,
    "lstm_with_projection": partial(recurrent, "LSTM", 2, False, projects=True),
    "tied_head": tied_head,
    "shared_linear": shared_linear,
    "scalars": scalars,
}
CONVENTIONS |= {
    f"{kind}_{layers}_{'both_ways' if both else 'forward'}": partial(recurrent, kind, layers, both)
    for kind in ("LSTM", "GRU", "RNN")
    for layers, both in ((1, False), (2, False), (2, True))
}
CONVENTIONS |= {
    f"{norm}_{'parametrized' if new else 'hooked'}_{'linear' if linear else 'conv'}": partial(
        normed, norm, new, linear
    )
    for norm in ("weight_norm", "spectral_norm")
    for new in (False, True)
    for linear in (False, True)
}


def named_linear(s: Side) -> Any:
    if s.is_torch:
        return s.linear()
    return s.nn.Linear(s.n, s.n, paddle.ParamAttr(paddle.utils.unique_name.generate("mine")))


def compat_mlp(s: Side) -> Any:
    linear = s.pick(torch.nn.Linear, paddle.compat.nn.Linear)
    return s.nn.Sequential(linear(s.n, 7), linear(7, s.n), linear(s.n, s.n))


def gpt2_mlp(s: Side) -> Any:
    def dense(inputs: int, outputs: int) -> Any:
        members = {"weight": s.parameter(inputs, outputs), "bias": s.parameter(outputs)}
        return s.module(lambda m, x: x @ m.weight + m.bias, **members)

    make = s.pick(dense, s.linear)
    return s.nn.Sequential(make(s.n, 7), make(7, s.n), make(s.n, s.n))


# Each block has a square matrix that the target cannot decide, and comes with the flags that do.
UNDECIDABLE: dict[str, tuple[Block, Sequence[str]]] = {
    "bare_matrix": (
        lambda s: s.module(lambda m, x: x @ m.weight, weight=s.parameter(s.n, s.n)),
        ["--keep", "*weight"],
    ),
    "named_linear": (named_linear, ["--transpose", "*weight"]),
    "linear_subclass": (
        lambda s: type("Dense", (s.nn.Linear,), {})(s.n, s.n),
        ["--transpose", "*weight"],
    ),
    "compat_linear": (compat_mlp, ["--keep", "*2.weight"]),
    "gpt2_conv1d": (gpt2_mlp, ["--keep", "*2.weight"]),
}


def chain(s: Side, blocks: dict[str, Block], declared: Sequence[str] = (), prefix: str = "") -> Any:
    """Runs `blocks` in order. `declared` is the order in which the model makes them."""

    def forward(m: Any, x: Any) -> Any:
        for name in blocks:
            x = (x + getattr(m, name)(x)).sin()
        return x

    model = s.module(forward, **{name: blocks[name](s) for name in declared or blocks})
    return s.module(lambda m, x: getattr(m, prefix)(x), **{prefix: model}) if prefix else model


def randomize(model: Any, n: int, seed: int) -> Any:
    generator = torch.Generator().manual_seed(seed)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.normal_(0, 0.5, generator=generator)
        # Training moves BatchNorm's statistics, and fits spectral norm's vectors to the weights.
        for _ in range(2):
            model(torch.randn(2, n, n, generator=generator))
    return model.eval()


def random_twins(seed: int) -> tuple[Any, Any, int]:
    """Makes models whose names differ only by a prefix. A few have an undecidable block."""
    rng = random.Random(seed)
    n = rng.choice([4, 6])
    blocks = rng.choices(list(CONVENTIONS.values()), k=rng.randint(2, 6))
    if seed % 40 == 0:
        blocks.insert(1, list(UNDECIDABLE.values())[seed // 40 % len(UNDECIDABLE)][0])
    named = {f"part{i}": block for i, block in enumerate(blocks)}
    shuffled = rng.sample(list(named), len(named))
    source = chain(Side(True, n), named, prefix=rng.choice(["", "", "module", "model"]))
    target = chain(Side(False, n), named, shuffled, prefix=rng.choice(["", "", "backbone"]))
    return source, target, n


def renamed_twins(seed: int) -> tuple[Any, Any, int]:
    """Makes models whose names all differ. Half of the ports swap two blocks' declarations."""
    rng = random.Random(seed)
    kinds = rng.sample(list(CONVENTIONS.values()), 3)
    blocks = rng.choices(kinds, k=rng.randint(2, 4))
    numbered = [f"stage{i}" for i in range(len(blocks))]
    names = rng.choice([numbered, rng.sample(["stem", "neck", "tail", "side"], len(blocks))])
    declared = list(names)
    if seed % 2:
        i, j = rng.sample(range(len(names)), 2)
        declared[i], declared[j] = declared[j], declared[i]
    source = chain(Side(True, 4), {f"part{i}": block for i, block in enumerate(blocks)})
    return source, chain(Side(False, 4), dict(zip(names, blocks, strict=True)), declared), 4
