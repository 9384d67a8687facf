"""Does the job of each old conversion script, in-process and through the daemon."""

import struct
from typing import NamedTuple

import numpy as np
import paddle
import pytest
import safetensors.torch
import torch

import torch7_writer
from programs import ROOT, pdconv

MATRIX = (4, 4)  # It is square, so that only the values show a missed transpose.
KERNEL = (4, 4, 1, 1)
VECTOR = (4,)


@pytest.fixture(params=["cli", "daemon"])
def convert(request):
    where = ["--server", request.getfixturevalue("server")] if request.param == "daemon" else []
    return lambda *args, code=0: pdconv("convert", *args, *where, code=code)


def random_tensors(shapes):
    generator = torch.Generator().manual_seed(0)
    return {name: torch.randn(shape, generator=generator) for name, shape in shapes.items()}


def assert_same(got, wanted):
    assert list(got) == list(wanted)
    for name, value in wanted.items():
        np.testing.assert_array_equal(np.asarray(got[name]), np.asarray(value), name, strict=True)


def files_below(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


class Key(NamedTuple):
    """An output is a name, with ".T" after it if transposed, or "" if dropped."""

    source: str
    shape: tuple
    correct: str
    faulty: str | None = None  # What the script's function gives, where that differs.


OCR_MODELS = {
    "aster": [
        Key("encoder.layer0.1.running_mean", VECTOR, "backbone.layer0.1._mean"),
        Key("encoder.layer0.1.running_var", VECTOR, "backbone.layer0.1._variance"),
        Key("encoder.layer0.1.num_batches_tracked", (), ""),
        Key("encoder.rnn.weight_hh_l0", MATRIX, "backbone.rnn.weight_hh_l0"),
        Key(
            "decoder.decoder.attention_unit.sEmbed.weight",
            MATRIX,
            "head.decoder.decoder.attention_unit.sEmbed.weight.T",
            "head.decoder.attention_unit.sEmbed.weight",
        ),
        Key(
            "decoder.decoder.attention_unit.wEmbed.weight",
            (1, 4),
            "head.decoder.decoder.attention_unit.wEmbed.weight.T",
            "head.decoder.attention_unit.wEmbed.weight.T",
        ),
        Key(
            "decoder.decoder.tgt_embedding.weight",
            MATRIX,
            "head.decoder.decoder.tgt_embedding.weight",
            "head.decoder.tgt_embedding.weight",
        ),
        Key(
            "decoder.decoder.gru.weight_ih_l0",
            MATRIX,
            "head.decoder.decoder.gru.weight_ih",
            "head.decoder.gru.weight_ih",
        ),
        Key(
            "decoder.decoder.fc.weight",
            MATRIX,
            "head.decoder.decoder.fc.weight.T",
            "head.decoder.fc.weight.T",
        ),
        Key("tps.inverse_kernel", MATRIX, "", "tps.inverse_kernel"),
        Key("stn_head.stn_fc1.0.weight", MATRIX, "transform.stn_head.stn_fc1.0.weight.T"),
        Key("stn_head.stn_fc1.1.weight", VECTOR, "transform.stn_head.stn_fc1.1.weight"),
    ],
    "sar": [
        Key("backbone.bn2.running_var", VECTOR, "backbone.bn2._variance"),
        Key("encoder.rnn_encoder.weight_ih_l1", MATRIX, "head.encoder.rnn_encoder.weight_ih_l1"),
        Key("encoder.linear.weight", MATRIX, "head.encoder.linear.weight.T"),
        Key("decoder.conv1x1_1.weight", MATRIX, "head.decoder.conv1x1_1.weight.T"),
        Key("decoder.conv3x3_1.weight", KERNEL, "head.decoder.conv3x3_1.weight"),
        Key("decoder.conv1x1_2.weight", (1, 4), "head.decoder.conv1x1_2.weight.T"),
        Key("decoder.embedding.weight", MATRIX, "head.decoder.embedding.weight"),
        Key("decoder.prediction.weight", MATRIX, "head.decoder.prediction.weight.T"),
    ],
    "satrn": [
        Key(
            "backbone.conv1.conv.weight",
            KERNEL,
            "backbone.conv1.conv.weight",
            "backbone.conv1.weight",
        ),
        Key(
            "backbone.conv1.bn.running_mean",
            VECTOR,
            "backbone.conv1.bn._mean",
            "backbone.bn1._mean",
        ),
        Key(
            "backbone.conv1.bn.running_var",
            VECTOR,
            "backbone.conv1.bn._variance",
            "backbone.bn1._variance",
        ),
        Key("backbone.conv1.bn.num_batches_tracked", (), ""),
        Key(
            "encoder.layer_stack.0.feed_forward.conv2.bn.bias",
            VECTOR,
            "head.encoder.layer_stack.0.feed_forward.conv2.bn.bias",
            "head.encoder.layer_stack.0.feed_forward.bn3.bias",
        ),
        *[
            Key(name, MATRIX, f"head.{name}.T", f"head.{name}")
            for name in [
                "encoder.layer_stack.0.attn.linear_q.weight",
                "decoder.layer_stack.0.enc_attn.fc.weight",
                "decoder.layer_stack.0.mlp.w_1.weight",
                "decoder.classifier.weight",
            ]
        ],
        Key(
            "decoder.trg_word_emb.weight",
            MATRIX,
            "head.decoder.trg_word_emb.weight",
            "head.decoder.tgt_word_emb.weight",
        ),
    ],
    "visionlan": [
        Key(
            "module.backbone.conv1_new.weight",
            KERNEL,
            "backbone.conv1.weight",
            "backbone.conv1_new.weight",
        ),
        Key("module.backbone.bn1.running_mean", VECTOR, "backbone.bn1._mean"),
        Key("module.backbone.bn1.running_var", VECTOR, "backbone.bn1._variance"),
        Key("module.backbone.bn1.num_batches_tracked", (), ""),
        *[
            Key(
                f"module.MLM_VRM.{name.removesuffix('.T')}",
                MATRIX,
                f"head.MLM_VRM.{name}",
                f"MLM_VRM.{name}",
            )
            for name in [
                "MLM.pos_embedding.weight",
                "MLM.w0_linear.weight.T",
                "MLM.wv.weight.T",
                "SequenceModeling.layer_stack.0.slf_attn.w_ks.weight.T",
                "SequenceModeling.layer_stack.0.slf_attn.fc.weight.T",
                "Prediction.pp.w0.weight.T",
                "Prediction.pp_share.we.weight.T",
                "Prediction.w_vrm.weight.T",
                "Prediction.w_share.weight.T",
            ]
        ],
    ],
}


@pytest.mark.parametrize(
    "recipe", [*OCR_MODELS, "faulty-aster", "faulty-satrn", "faulty-visionlan"]
)
def test_ocr_model(convert, tmp_path, recipe):
    faulty = recipe.startswith("faulty-")
    keys = OCR_MODELS[recipe.removeprefix("faulty-")]
    state = random_tensors({key.source: key.shape for key in keys})
    torch.save(state if "visionlan" in recipe else {"state_dict": state}, tmp_path / "in.pth")
    if faulty:
        text = (ROOT / "tests/common/mapping/recipe/old_scripts" / f"{recipe}.yaml").read_text()
        recipe = tmp_path / "recipe.yaml"
        recipe.write_text(text)

    convert(tmp_path / "in.pth", "-o", tmp_path / "out.pdparams", "--recipe", recipe)

    wanted = {}
    for key in keys:
        if name := key.faulty if faulty and key.faulty else key.correct:
            value = state[key.source]
            wanted[name.removesuffix(".T")] = value.T if name.endswith(".T") else value
    assert_same(paddle.load(str(tmp_path / "out.pdparams")), wanted)


def test_prefix_in_a_pdparams(convert, tmp_path):
    model = paddle.nn.LayerDict({"backbone": paddle.nn.Linear(4, 4), "fc": paddle.nn.Linear(4, 4)})
    paddle.save(model.state_dict(), str(tmp_path / "in.pdparams"))
    recipe = tmp_path / "prefix.yaml"
    recipe.write_text('steps:\n  - match: "*"\n    except: "*backbone*"\n    to: "head.*"\n')

    convert(tmp_path / "in.pdparams", "-o", tmp_path / "out.pdparams", "--recipe", recipe)

    wanted = {name.replace("fc", "head.fc"): value for name, value in model.state_dict().items()}
    assert_same(paddle.load(str(tmp_path / "out.pdparams")), wanted)


def test_name_map(convert, tmp_path):
    state = random_tensors({"conv.weight": (4, 6), "fc.weight": MATRIX, "fc.bias": VECTOR})
    torch.save({"state_dict": state, "global_step": 7}, tmp_path / "in.pth")
    rows = "conv.weight\tnet/conv.w_0\t(4L, 6L, 1L, 1L)\r\n\r\n"
    rows += "fc.bias\tfc.b_0\t[4]\r\nfc.weight\tfc.w_0\t(4, 4)"
    flags = ["--pytorch-model", tmp_path / "in.pth", "--name-map", tmp_path / "map.txt"]
    flags += ["--paddle-model", tmp_path / "out"]

    (tmp_path / "map.txt").write_text(rows, encoding="utf-8-sig")
    assert "--transpose 'fc.w_0'" in convert(*flags, code=3).stderr
    (tmp_path / "map.txt").write_text(rows + "\tT", encoding="utf-8-sig")
    convert(*flags)

    names = sorted(files_below(tmp_path / "out"))
    assert_same(
        {name: paddle.load(str(tmp_path / "out" / name), return_numpy=True) for name in names},
        {
            "fc.b_0": state["fc.bias"],
            "fc.w_0": state["fc.weight"].T,
            "net/conv.w_0": state["conv.weight"].reshape(4, 6, 1, 1),
        },
    )


@pytest.mark.parametrize("version", [1, 2])
def test_pvt(convert, tmp_path, version):
    if version == 1:
        own = {
            "pos_embed1": (1, 50, 4),
            "pos_embed4": (1, 50, 4),
            "cls_token": (1, 1, 4),
            "norm.bias": VECTOR,
        }
    else:
        own = {"block2.10.mlp.dwconv.dwconv.weight": KERNEL, "norm2.bias": VECTOR}
    state = random_tensors(
        {
            "patch_embed1.proj.weight": KERNEL,
            "block2.10.attn.q.weight": MATRIX,
            "block2.10.attn.kv.weight": (8, 4),
            "block2.10.attn.proj.weight": MATRIX,
            "block2.10.mlp.fc1.weight": MATRIX,
            "block2.10.mlp.fc2.bias": VECTOR,
            **own,
            "head.weight": MATRIX,
        }
    )
    torch.save(state, tmp_path / "in.pth")

    convert(tmp_path / "in.pth", "-o", tmp_path / "out.safetensors", "--recipe", "pvt")

    block, fc2 = ("layers.1.1.11", 3) if version == 1 else ("layers.1.1.10", 4)
    wanted = {
        "layers.0.0.projection.weight": state["patch_embed1.proj.weight"],
        f"{block}.attn.attn.in_proj_weight": torch.cat(
            [state["block2.10.attn.q.weight"], state["block2.10.attn.kv.weight"]]
        ),
        f"{block}.attn.attn.out_proj.weight": state["block2.10.attn.proj.weight"],
        f"{block}.ffn.layers.0.weight": state["block2.10.mlp.fc1.weight"].reshape(KERNEL),
        f"{block}.ffn.layers.{fc2}.bias": state["block2.10.mlp.fc2.bias"],
    }
    if version == 1:
        wanted["layers.0.1.0.pos_embed"] = state["pos_embed1"]
        wanted["layers.3.1.0.pos_embed"] = state["pos_embed4"][:, 1:]
    else:
        wanted[f"{block}.ffn.layers.1.weight"] = state["block2.10.mlp.dwconv.dwconv.weight"]
        wanted["layers.1.2.bias"] = state["norm2.bias"]
    assert_same(safetensors.torch.load_file(tmp_path / "out.safetensors"), wanted)


def test_tcformer(convert, tmp_path):
    state = random_tensors(
        {"patch_embed1.proj.weight": KERNEL, "block1.0.attn.proj.weight": MATRIX}
    )
    torch.save(state, tmp_path / "in.pth")

    convert(tmp_path / "in.pth", "-o", tmp_path / "out.safetensors", "--recipe", "tcformer")

    names = ["patch_embed1.projection.weight", "block1.0.attn.proj.weight"]
    wanted = dict(zip(names, state.values(), strict=True))
    assert_same(safetensors.torch.load_file(tmp_path / "out.safetensors"), wanted)


def bert_places():
    """Says where each file of a static-graph BERT goes in the dygraph tree."""
    bert = "BertModelLayer_0"
    layer = f"{bert}/EncoderLayer_0/EncoderSubLayer_11"
    places = {"mask_lm_out_fc.b_0": "Layer_0.mask_lm_out_fc.b_0"}
    for i, kind in enumerate(["word", "pos", "sent"]):
        places[f"{kind}_embedding"] = f"{bert}/Embedding_{i}.{kind}_embedding"
    for k in ["w_0", "b_0"]:
        places[f"pooled_fc.{k}"] = f"{bert}/FC_0.pooled_fc.{k}"
        for i, head in enumerate(["mask_lm_trans", "next_sent"]):
            places[f"{head}_fc.{k}"] = f"FC_{i}.{head}_fc.{k}"
        for i, role in enumerate(["query", "key", "value", "output"]):
            place = f"{layer}/MultiHeadAttentionLayer_0/FC_{i}.{role}_fc.{k}"
            places[f"encoder_layer_11_multi_head_att_{role}_fc.{k}"] = place
        for i in range(2):
            place = f"{layer}/PositionwiseFeedForwardLayer_0/FC_{i}.ffn_fc_{i}.{k}"
            places[f"encoder_layer_11_ffn_fc_{i}.{k}"] = place
    for k in ["layer_norm_scale", "layer_norm_bias"]:
        places[f"pre_encoder_{k}"] = f"{bert}/PrePostProcessLayer_0/LayerNorm_0._{k}"
        places[f"mask_lm_trans_{k}"] = f"PrePostProcessLayer_0/LayerNorm_0._{k}"
        for i, role in [(1, "post_att"), (3, "post_ffn")]:
            place = f"{layer}/PrePostProcessLayer_{i}/LayerNorm_0.{role}_{k}"
            places[f"encoder_layer_11_{role}_{k}"] = place
    return {name: f"PretrainModelLayer_0/{place}" for name, place in places.items()}


def test_bert_dygraph(convert, tmp_path):
    static, tree = tmp_path / "static", tmp_path / "tree"
    static.mkdir()
    for name in [*bert_places(), "encoder_layer_11_ffn_fc_0.w_0_moment1_0", "learning_rate_0"]:
        paddle.save(paddle.rand(MATRIX), str(static / name), use_binary_format=True)
    before = files_below(static)

    # A printed copy of the recipe does what the built-in one does, down to its output format.
    (tmp_path / "copy.yaml").write_text(pdconv("recipes", "bert-dygraph").stdout)
    convert(static, "-o", tmp_path / "from-copy", "--recipe", tmp_path / "copy.yaml")
    convert(static, "-o", tree, "--recipe", "bert-dygraph")
    assert files_below(tmp_path / "from-copy") == files_below(tree)
    # With these bad arguments, the old script would have deleted the destination.
    for source, destination in [(tmp_path / "missing", tree), (static, static)]:
        with pytest.raises(AssertionError, match=r"exit [23], not 0"):
            convert(source, "-o", destination, "--recipe", "bert-dygraph", "--overwrite")

    assert files_below(tree) == {place: before[name] for name, place in bert_places().items()}
    assert files_below(static) == before


def test_torch7_layer_list(convert, tmp_path):
    # There are more than nine tensors, so that sorting their numbers as text would show.
    layers = ["conv1", "conv2", "conv3", "conv4", "conv5", "fc"]
    random = np.random.default_rng(0)
    arrays = [random.normal(size=shape) for shape in [KERNEL, VECTOR] * 5 + [MATRIX, VECTOR]]
    torch7_writer.save(tmp_path / "net.t7", arrays)
    (tmp_path / "layers.txt").write_text("\r\n".join(layers) + "\r\n\r\n")
    flags = ["-i", tmp_path / "net.t7", "-l", tmp_path / "layers.txt", "-o"]

    assert "--keep '*' gives" in convert(*flags, tmp_path / "kept", code=3).stderr
    convert(*flags, tmp_path / "kept", "--keep", "*")
    convert(*flags, tmp_path / "transposed", "--transpose", "_fc.w0")

    def v1_file(array):
        return struct.pack("<iIQ", 0, 4, array.size) + array.astype(np.float32).tobytes()

    names = [f"_{layer}.{kind}" for layer in layers for kind in ["w0", "wbias"]]
    wanted = dict(zip(names, map(v1_file, arrays), strict=True))
    assert files_below(tmp_path / "kept") == wanted
    assert files_below(tmp_path / "transposed") == wanted | {"_fc.w0": v1_file(arrays[-2].T)}
