"""A frozen pretrained encoder, whose states `skipflow_plus` and `ridge` can use as features."""
