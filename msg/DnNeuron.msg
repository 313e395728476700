# The learned state of one hidden neuron.

string column   # The name of its hidden column.
uint32 index    # Its index in that column.
float32 age     # Its firing age, accumulated during learning.
string label    # A text description of its motor associations.
sensor_msgs/CompressedImage picture  # Its weights, as a PNG.
