"""A frozen pretrained encoder, whose states `skipflow_plus` and `ridge` can use as features.

`checkpoint` reads a model's files, `pieces` and `transformer` run it in the graph, and `cache`
keeps its states during training.
"""
