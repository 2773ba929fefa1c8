"""Which columns of a labels file are what."""

from mcnn.data.files.frame import Frame
from mcnn.data.files.source import errors_named
from mcnn.data.infer import names
from mcnn.data.infer.casting import Casting
from mcnn.data.intervals import Intervals
from mcnn.data.keys import Keys, Purpose
from mcnn.data.schema import Schema
from mcnn.errors import UserError


def infer_intervals(frame: Frame, schema: Schema) -> Intervals:
    """`schema` is that of the recordings."""
    cast = Casting(frame, Keys(), Purpose())
    patterns = {"label": (names.LABEL, names.OUTCOME), "start": (names.START,), "end": (names.END,)}
    found = {role: next(filter(None, map(cast.named, own)), []) for role, own in patterns.items()}
    subjects, recordings = cast.named(names.SUBJECT), cast.named(names.RECORDING)
    by_name = {column.name.lower(): column for column in cast.spare}
    ids = {name: by_name[name.lower()] for name in schema.ids if name.lower() in by_name}
    if schema.subject and subjects:
        ids.setdefault(schema.subject, subjects[0])
    unmatched = [name for name in schema.ids if name not in ids and name != schema.subject]
    if unmatched and (own := [column for column in recordings if column not in ids.values()]):
        ids[unmatched[-1]] = own[0]
    taken = [*ids.values(), *subjects, *recordings, *(c for own in found.values() for c in own)]
    others = [column.name for column in cast.spare if column not in taken]
    sizes = [len(own) for own in found.values()]
    if sizes != [1, 1, 1] and (sizes != [1, 0, 0] or any(not frame[n].is_text for n in others)):
        with errors_named(frame.places.sources[0]):
            raise UserError(
                "a labels file needs the columns id, start, end and label, or only id and label; "
                f"this has {', '.join(list(frame.columns)[:12])}"
            )
    label, start, end = (own[0] if own else None for own in found.values())
    assert label
    return Intervals(
        label, ids, start, end, subjects[0] if subjects and not schema.subject else None
    )
