"""Writes Torch7 files, since Torch7 itself is no longer packaged. torchfile checks them."""

import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

TYPES = {
    "uint8": "Byte",
    "int8": "Char",
    "int16": "Short",
    "int32": "Int",
    "int64": "Long",
    "float16": "Half",
    "float32": "Float",
    "float64": "Double",
}


@dataclass(eq=False)
class Instance:
    class_name: str
    fields: dict[Any, Any]


@dataclass(eq=False)
class Storage:
    values: NDArray[Any]


@dataclass(eq=False)
class View:
    storage: Storage
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int = 0


class Writer:
    def __init__(self, file: BinaryIO, text: bool, long: str) -> None:
        self.file, self.text, self.long = file, text, long
        self.seen: dict[int, tuple[int, object]] = {}

    def numbers(self, code: str, *values: float) -> None:
        if not self.text:
            self.file.write(struct.pack(f"<{len(values)}{code}", *values))
        elif values:
            self.file.write(" ".join(f"{value:.17g}" for value in values).encode() + b"\n")

    def raw(self, data: bytes) -> None:
        self.file.write(data + b"\n" * (self.text and len(data) > 0))

    def string(self, text: str) -> None:
        self.numbers("i", len(text.encode()))
        self.raw(text.encode())

    def value(self, value: object) -> None:
        if value is None:
            self.numbers("i", 0)
        elif isinstance(value, int | float):
            self.numbers("i", 5 if isinstance(value, bool) else 1)
            self.numbers("i" if isinstance(value, bool) else "d", value)
        elif isinstance(value, str):
            self.numbers("i", 2)
            self.string(value)
        else:
            is_new = id(value) not in self.seen
            index, _ = self.seen.setdefault(id(value), (len(self.seen) + 1, value))
            self.numbers("i", 3 if isinstance(value, dict | list) else 4)
            self.numbers("i", index)
            if is_new:
                self.body(value)

    def body(self, value: object) -> None:
        if isinstance(value, list):
            value = dict(enumerate(value, 1))
        if isinstance(value, np.ndarray):
            strides = tuple(step // value.itemsize for step in value.copy().strides)
            value = View(Storage(value.ravel()), value.shape if value.size else (), strides)
        if isinstance(value, dict):
            self.numbers("i", len(value))
            for key, item in reversed(value.items()):  # Lua writes in no fixed order.
                self.value(key)
                self.value(item)
            return
        self.string("V 1")
        if isinstance(value, Instance):
            self.string(value.class_name)
            self.value(value.fields)
        elif isinstance(value, View):
            self.view(value)
        else:
            assert isinstance(value, Storage)
            self.storage(value.values)

    def view(self, view: View) -> None:
        self.string(f"torch.{TYPES[view.storage.values.dtype.name]}Tensor")
        self.numbers("i", len(view.shape))
        self.numbers(self.long, *view.shape)
        self.numbers(self.long, *view.strides[: len(view.shape)])
        self.numbers(self.long, view.offset + 1)
        self.value(view.storage if view.shape else None)

    def storage(self, values: NDArray[Any]) -> None:
        self.string(f"torch.{TYPES[values.dtype.name]}Storage")
        self.numbers(self.long, values.size)
        if self.text and values.itemsize > 1:
            style = {"float16": "%.9g", "float32": "%.9g", "float64": "%.17g"}
            pattern = style.get(values.dtype.name, "%d")
            self.raw(" ".join([pattern % value for value in values.tolist()]).encode())
        else:
            self.raw(
                values.astype(self.long if values.dtype == np.int64 else values.dtype).tobytes()
            )


def save(path: Path, root: object, text: bool = False, long: str = "q") -> None:
    """`long` is the struct code of the C long: "i" on Windows and 32-bit machines."""
    with path.open("wb") as file:
        Writer(file, text, long).value(root)
