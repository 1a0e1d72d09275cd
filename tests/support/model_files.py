"""Reading and corrupting the bytes of model files."""

import json
import struct
import zlib

import pytest
import safetensors.numpy

import fabia

ZERO_CHECKSUM = "00000000"


def split_header_and_body(contents):
    (header_length,) = struct.unpack("<Q", contents[:8])
    return contents[8 : 8 + header_length], contents[8 + header_length :]


def join_header_and_body(header, body=b""):
    return struct.pack("<Q", len(header)) + header + body


def read_metadata(contents):
    header, _ = split_header_and_body(contents)
    return json.loads(header)["__metadata__"]


def build_model_bytes(entries, body):
    """Return a file with the header `entries`, `body` and a valid checksum."""

    def encode_header(checksum):
        entries["__metadata__"]["crc32"] = checksum
        return json.dumps(entries, separators=(",", ":")).encode()

    checksum = zlib.crc32(encode_header(ZERO_CHECKSUM) + body)
    return join_header_and_body(encode_header(f"{checksum:08x}"), body)


def replace_entries(contents, tensors=None, metadata=None):
    """Return `contents` with entries replaced (removed if None) and a valid checksum."""
    tensors = safetensors.numpy.load(contents) | (tensors or {})
    metadata = read_metadata(contents) | (metadata or {})
    header, body = split_header_and_body(
        safetensors.numpy.save(
            {name: tensor for name, tensor in tensors.items() if tensor is not None},
            {name: text for name, text in metadata.items() if text is not None},
        )
    )
    return build_model_bytes(json.loads(header), body)


def get_load_error(path, contents):
    """Write `contents` to `path` and return the `BadModelFile` message after the path."""
    path.unlink(missing_ok=True)  # truncating an existing file can trigger a slow flush
    path.write_bytes(contents)
    with pytest.raises(fabia.BadModelFile) as caught:
        fabia.load(path)
    _, path_prefix, reason = str(caught.value).partition(f"{path}: ")
    assert path_prefix
    return reason


def serialize_model(model, directory):
    model.save(directory / "model")
    return (directory / "model").read_bytes()
