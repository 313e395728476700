# Mono audio: a chunk of a continuous stream, or a complete clip.

std_msgs/Header header  # The timestamp of the first sample.
uint32 sample_rate      # Samples per second, up to 10,000,000.
bool clip               # True if this message is one complete word, which AE does not segment.
float32[] samples       # Full scale is 1. In Python, fill it from an array.array("f").
