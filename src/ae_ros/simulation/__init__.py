"""A generated tabletop: objects to see, with names to hear, tastes and ultrasonic words."""
