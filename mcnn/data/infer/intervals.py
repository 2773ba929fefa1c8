"""Which columns of a labels file are what."""

from mcnn.data.files.frame import Frame
from mcnn.data.files.source import errors_named
from mcnn.data.infer import names
from mcnn.data.infer.casting import Casting
from mcnn.data.intervals import Intervals
from mcnn.data.keys import Keys, Purpose
from mcnn.data.reading import listed
from mcnn.data.schema import Schema
from mcnn.errors import UserError


def infer_intervals(frame: Frame, schema: Schema, keys: Keys) -> Intervals:
    """`schema` is that of the recordings. The keys may name this file's label and subject."""
    own = {key: getattr(keys, key) for key in ("label_column", "group_column")}
    cast = Casting(frame, Keys(**{k: v for k, v in own.items() if v in frame.columns}), Purpose())
    with errors_named(frame.places.sources[0]):
        cast.take_given_roles(None)
        cast.choose("subject", cast.named(names.SUBJECT), "its name")
        starts, ends = cast.named(names.START), cast.named(names.END)
        ids = {n: c for n in schema.ids for c in cast.spare if c.name.lower() == n.lower()}
        if schema.subject and (subject := cast.column("subject")):
            ids[schema.subject] = subject
        unmatched = [name for name in schema.ids if name not in (*ids, schema.subject)]
        recordings = [c for c in cast.named(names.RECORDING) if c not in ids.values()]
        ids |= dict(zip(unmatched[-1:], recordings, strict=False))
        others = [c for c in cast.spare if c not in (*ids.values(), *recordings, *starts, *ends)]
        named = cast.named(names.LABEL) or cast.named(names.OUTCOME)
        cast.choose("label", named or others * (len(others) == 1 == len(starts)), "")
        label, others = cast.column("label"), [c for c in others if c.name not in cast.roles]
        is_whole = not (starts or ends) and all(column.is_text for column in others)
        if not (label and (is_whole or len(starts) == len(ends) == 1)):
            raise UserError(
                "a labels file needs the columns id, start, end and label, or only id and label; "
                f"this has {listed(list(frame.columns))}"
            )
    start, end = (None, None) if is_whole else (starts[0], ends[0])
    subject = None if schema.subject or keys.group_column == "none" else cast.column("subject")
    return Intervals(label, ids, start, end, subject, [column.name for column in others])
