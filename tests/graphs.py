"""What a traced graph is made of."""


def repeats_in(function):
    """The nodes that come from `tf.repeat`, which builds a dense [rows, longest row]."""
    graph = function.get_concrete_function().graph.as_graph_def()
    nodes = [*graph.node, *(node for body in graph.library.function for node in body.node_def)]
    return [node.name for node in nodes if "Repeat/SequenceMask" in node.name]
