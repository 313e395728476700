"""A simulated walkway, rendered in stereo on the CPU, and a scripted teacher who drives it."""
