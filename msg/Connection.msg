# A connection from an association neuron to one channel's concept neuron.

string channel
int64 neuron      # Unique within the channel. Concepts may share a neuron.
float32 strength  # Number of lessons that support the connection.
string taught_by  # The origin of its exemplar.
