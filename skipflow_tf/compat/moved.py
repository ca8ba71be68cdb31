"""Where each released module and name lives now. Paths are relative to `skipflow_tf`.

"old.module": "new.module"            The module moved. It is the same object at both paths.
"old.module": "first second"          Names that it no longer has are sought in these, in turn.
"old.module:name": "new.module:name"  A name that changed.
"""

MOVED: dict[str, str] = {
    "commands.data_flags": "compat.models",
    "commands.run_summary": "training.description",
    "commands.training_flags": "config",
    "models.builder": "models.neural.builder",
    "models.ease.model:BATCH_SIZE": "text.batches:ESSAYS_A_CALL",
    "models.encoders": "models.neural.encoders",
    "run:logger": "api.training:logger",
    "serving.advisories.checks:BATCH_SIZE": "text.batches:ESSAYS_A_CALL",
    "serving.card": "models.card run_folder",
    "serving.ease_engine": "models.ease.engine",
    "serving.engine": "models.engine",
    "serving.graph_engine": "models.neural.engine",
    "serving.network": "models.neural.network",
    "serving.plus_engine": "models.plus.engine",
    "serving.scorer": "compat.models",
    "serving.table_scoring:MOST_CHARACTERS": "text.batches:BYTES_A_CALL",
    "serving.table_scoring:MOST_ROWS": "text.batches:ESSAYS_A_CALL",
    "text.graph_batches": "text.batches text.graph_tokens",
    "training.batches": "models.neural.batches",
    "training.ease": "models.ease.fold",
    "training.ease:join": "compat.models:join_ease",
    "training.fit": "models.neural.fit",
    "training.fold": "compat.models",
    "training.history": "models.history",
    "training.neural": "models.neural.fold",
    "training.neural:join": "compat.models:join_neural",
    "training.plus": "models.plus.fold",
    "training.plus.blending": "models.plus.blending",
    "training.plus.encodings": "models.plus.encodings",
    "training.plus.fold": "models.plus.fold",
    "training.plus.fold:join": "compat.models:join_plus",
    "training.plus.guard_fitting": "models.plus.guard_fitting",
    "training.plus.ridge_fitting": "models.plus.ridge_fitting",
    "training.plus:join": "compat.models:join_plus",
    "training.run_folder": "training.run",
    "training.step": "models.neural.step",
    "training.strategies": "models.neural.strategies",
    "training.task": "models.neural.task",
    "training.trained": "models.kind",
    "variants:Cell": "variants:Recurrence",
}
