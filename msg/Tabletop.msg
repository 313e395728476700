# The state of the simulated table, and the valid object names.

builtin_interfaces/Time since  # Camera frames with this stamp or later contain `shown`.
string shown                   # The object on the table, or empty.
string[] objects               # The object identifiers, for tabletop/show.
string[] names                 # The identifiers and their synonyms, for tabletop/say.
