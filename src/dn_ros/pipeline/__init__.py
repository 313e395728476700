"""From messages to commands: stereo pairing, the message adapter, the session, the bag runner."""
