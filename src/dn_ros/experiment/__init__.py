"""The lifetime experiment of the Developmental Network paper: its Tables II and III."""
