"""Declaring the few messages of TF Serving's protocol that are needed.

The tensorflow-serving-api package has them all, but pins TensorFlow to its own release.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_FIELD = descriptor_pb2.FieldDescriptorProto
_SCALARS = {"string": _FIELD.TYPE_STRING, "bytes": _FIELD.TYPE_BYTES, "int": _FIELD.TYPE_INT64}


class Field(NamedTuple):
    """A field. Its `kind` is "string", "bytes", "int" or the name of a message."""

    name: str
    number: int
    kind: str
    repeated: bool = False


def message_class(root: str, messages: Mapping[str, Sequence[Field]]) -> Any:
    """Makes the class of the message called `root`."""
    file = descriptor_pb2.FileDescriptorProto(name=f"{root}.proto")
    for name, fields in messages.items():
        message = file.message_type.add(name=name)
        for field in fields:
            label = _FIELD.LABEL_REPEATED if field.repeated else _FIELD.LABEL_OPTIONAL
            added = message.field.add(name=field.name, number=field.number, label=label)
            if field.kind in _SCALARS:
                added.type = _SCALARS[field.kind]
            else:
                added.type_name = field.kind
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(root))
