"""Node lists, launch descriptions, executables and the SROS2 policy."""
