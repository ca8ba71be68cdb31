"""Where each released module and name lives now. Paths are relative to `skipflow_tf`.

"old.module": "new.module"            The module moved. It is the same object at both paths.
"old.module": "first second"          Names that it no longer has are sought in these, in turn.
"old.module:name": "new.module:name"  A name that changed.
"""

MOVED: dict[str, str] = {
    "variants:Cell": "variants:Recurrence",
}
