# The topics that a learner uses, after remapping. Latched; sent on every change.
# record_node records them, and the `teach` commands find them in a bag by their roles.

string learner    # dn or ae.
uint64 run_id     # Random, and constant until the node restarts.
string[] roles    # The purpose of each topic, such as left, teleop or events.
string[] topics   # One fully qualified name for each entry of `roles`.
string settings   # The node's parameters at start-up, as a JSON object with dotted names.
